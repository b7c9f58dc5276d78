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

// Order is what the worker sends to a pulling process.
type Order struct {
	Job Job `json:"job"`
	// Credentials travel on standard input, and so never touch the disk.
	Credentials credentials.Set `json:"credentials"`
}

type answer struct {
	Digest string `json:"digest,omitempty"`
	Error  string `json:"error,omitempty"`
}

// Subprocess returns a Puller that runs program for each pull. The libraries and
// the memory of a pull then do not stay in a worker that is idle for months.
func Subprocess(program string, read func(ctx context.Context, key string) credentials.Set) Puller {
	return func(ctx context.Context, job Job) (string, error) {
		input, err := json.Marshal(Order{Job: job, Credentials: read(ctx, job.Request.PullSecret)})
		if err != nil {
			return "", err
		}
		cmd := exec.CommandContext(ctx, program)
		cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		// The signal follows the thread that starts the child, so that thread must outlive it.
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

// Serve is the pulling process's side of Subprocess.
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
