package imagecache

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
)

// Order is what the worker writes to the standard input of kmod-pull.
type Order struct {
	Job Job `json:"job"`
	// Credentials are passed only in this way, so they are never written to the node's disk.
	Credentials credentials.Set `json:"credentials"`
}

// answer is what kmod-pull writes to its standard output.
type answer struct {
	Digest string `json:"digest,omitempty"`
	Error  string `json:"error,omitempty"`
}

// Subprocess returns a Puller that runs program for each pull, with the credentials that read returns.
// A worker is idle for months, and in this way it does not keep the libraries and the memory of a pull.
func Subprocess(program string, read func(ctx context.Context, key string) credentials.Set) Puller {
	return func(ctx context.Context, job Job) (string, error) {
		input, err := json.Marshal(Order{Job: job, Credentials: read(ctx, job.Request.PullSecret)})
		if err != nil {
			return "", err
		}
		cmd := exec.CommandContext(ctx, program)
		cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		// Linux sends Pdeathsig when the thread that started the child ends. The lock keeps that thread alive.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		output, err := cmd.Output()
		var result answer
		if err == nil {
			err = json.Unmarshal(output, &result)
		}
		switch {
		case err != nil:
			return "", fmt.Errorf("pulling %s: %w", job.Request.Reference, err)
		case result.Error != "":
			return "", errors.New(result.Error)
		}
		return result.Digest, nil
	}
}

// Serve is the other side of Subprocess, and runs in kmod-pull. It reads one Order, calls pull, and writes the answer.
func Serve(in io.Reader, out io.Writer, pull func(Order) (string, error)) error {
	var order Order
	if err := json.NewDecoder(in).Decode(&order); err != nil {
		return err
	}
	digest, err := pull(order)
	result := answer{Digest: digest}
	if err != nil {
		result.Error = err.Error()
	}
	return json.NewEncoder(out).Encode(result)
}
