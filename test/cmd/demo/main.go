// Command demo loads and unloads a real module on a real node, through a Module. Run it with make demo.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kernelmodules/kernel-modules/test/guest"
)

var started = time.Now()

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	dir, err := os.MkdirTemp("", "kmod-demo-")
	if err == nil {
		err = run(ctx, dir)
	}
	if err == nil || ctx.Err() != nil {
		_ = os.RemoveAll(dir)
	} else {
		err = fmt.Errorf("%w\nThe logs are in %s/logs", err, dir)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func say(message string) {
	fmt.Printf("==> [%3.0f s] %s\n", time.Since(started).Seconds(), message)
}

func run(ctx context.Context, dir string) error {
	say("Starting a control plane and a registry, in a network namespace of their own")
	lab, err := guest.StartLab(ctx, dir)
	if err != nil {
		return err
	}
	defer lab.Stop()
	say("Assembling and pushing the worker's image and the hello module's")
	release, err := lab.PushRelease(ctx)
	err = errors.Join(err, lab.PushModule(ctx, "hello", "hello"))
	if err != nil {
		return err
	}
	say("Booting a node in QEMU, and starting the operator")
	var group errgroup.Group
	group.Go(func() error { return lab.BootNode(ctx, guest.Series[0]) })
	group.Go(func() error { return lab.Install(ctx, release) })
	if err := group.Wait(); err != nil {
		return err
	}
	say("Waiting for the node to pull and start the worker")
	if err := lab.WaitForWorkers(ctx, 1); err != nil {
		return err
	}
	example, err := os.ReadFile(lab.Checkout.Path("examples", "hello.yaml"))
	if err != nil {
		return err
	}
	module := strings.ReplaceAll(string(example), "registry.example.com", guest.RegistryHost)
	s := &script{ctx: ctx, lab: lab, module: module}
	return s.play()
}

// script shows commands with their output, and stops at the first that fails.
type script struct {
	ctx    context.Context
	lab    *guest.Lab
	module string
	err    error
}

func (s *script) play() error {
	say("Applying examples/hello.yaml")
	s.kubectl("apply -f -")
	s.kubectl("wait --for=condition=Ready --timeout=2m kmod/hello")
	s.kubectl("get kmod,nmc")
	s.onNode("grep ^hello /proc/modules")
	s.onNode("grep kubernetes /sys/module/hello/parameters/greeting")
	if s.err == nil {
		say("Deleting the Module")
	}
	s.kubectl("delete --timeout=2m kmod/hello")
	s.onNode("! grep ^hello /proc/modules")
	s.onNode("dmesg | grep 'hello: [kg]'")
	if s.err == nil {
		say("The module was loaded and unloaded. Cleaning up")
	}
	return s.err
}

func (s *script) kubectl(args string) {
	s.show("$ kubectl "+args, func() (string, error) { return s.lab.Kubectl(s.ctx, s.module, strings.Fields(args)...) })
}

func (s *script) onNode(command string) {
	s.show("node# "+command, func() (string, error) { return s.lab.Guest.Run(s.ctx, command) })
}

func (s *script) show(prompt string, run func() (string, error)) {
	if s.err != nil {
		return
	}
	fmt.Println(prompt)
	var output string
	output, s.err = run()
	if strings.TrimSpace(output) != "" {
		fmt.Println(strings.TrimSpace(output))
	}
}
