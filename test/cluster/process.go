package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Process is a program that a test started.
type Process struct {
	name, log string
	pid       int
	// logStart is where this run of the program begins in the log, which earlier runs have written to.
	logStart int64
	// again starts the same program anew.
	again func() (*Process, error)
	done  chan struct{}
}

// Start runs a program in dir, with its output in dir/logs. It gets only env, and a home
// in dir: the caller's environment or home could lead it to the user's own cluster.
func Start(dir string, env []string, program string, args ...string) (*Process, error) {
	p := &Process{name: filepath.Base(program), done: make(chan struct{})}
	p.again = func() (*Process, error) { return Start(dir, env, program, args...) }
	p.log = filepath.Join(dir, "logs", p.name+".log")
	if err := os.MkdirAll(filepath.Dir(p.log), 0o755); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(p.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p.logStart, err = log.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	cmd.Env = append([]string{"HOME=" + filepath.Join(dir, "home"), "PATH=" + os.Getenv("PATH")}, env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p.pid = cmd.Process.Pid
	go func() {
		_ = cmd.Wait()
		close(p.done)
	}()
	return p, nil
}

// Done is closed when the program has ended.
func (p *Process) Done() <-chan struct{} {
	return p.done
}

// Stop kills the program and its children. No program here has state that needs a graceful shutdown.
func (p *Process) Stop() {
	if p != nil && p.Exited() == nil {
		_ = syscall.Kill(-p.pid, syscall.SIGKILL)
		<-p.done
	}
}

// Exited returns an error with the end of the program's log if it has ended.
func (p *Process) Exited() error {
	select {
	case <-p.done:
		return fmt.Errorf("%s has ended; %s", p.name, p.logTail())
	default:
		return nil
	}
}

// Output returns what the log has gained since this run of the program started.
func (p *Process) Output() string {
	data, _ := os.ReadFile(p.log)
	return string(data[min(p.logStart, int64(len(data))):])
}

func (p *Process) logTail() string {
	data, _ := os.ReadFile(p.log)
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	return fmt.Sprintf("%s ends with:\n%s", p.log, strings.Join(lines[max(0, len(lines)-15):], "\n"))
}

// WaitFor polls ready until it succeeds, the program ends, or the time is up.
func (p *Process) WaitFor(
	ctx context.Context, what string, timeout time.Duration, ready func(context.Context) error,
) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var last error
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		if ctx.Err() == nil || last == nil {
			last = err
		}
		select {
		case <-p.done:
			return fmt.Errorf("waiting for %s: %w", what, p.Exited())
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w: %w; see %s", what, ctx.Err(), last, p.log)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// FreePort returns a free port on loopback. The port is below the range that the kernel uses for outgoing connections,
// so none of those takes it before the caller does.
func FreePort() (string, error) {
	for range 100 {
		port := strconv.Itoa(10000 + rand.IntN(22000))
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			return port, listener.Close()
		}
	}
	return "", errors.New("no port is free on loopback")
}

// Listens returns a condition for WaitFor, which succeeds when address accepts connections.
func Listens(address string) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := (&net.Dialer{}).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}
