// Package health answers the kubelet's probes.
//
// The worker uses the host's network, where any port might already be taken. So each probe runs "worker probe", which
// asks the running worker over a Unix socket inside the pod.
package health

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"
)

// The probes.
const (
	// Live succeeds if the worker answers at all.
	Live = "live"
	// Ready succeeds if the worker also reports no problem.
	Ready = "ready"
)

const (
	answerTimeout = 15 * time.Second
	ok            = "ok"
)

// Serve answers each probe with the result of check, until the returned listener is closed.
func Serve(socket string, check func() error) (io.Closer, error) {
	_ = os.Remove(socket) // The pod's previous container may have left its socket.
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			answer := ok
			if err := check(); err != nil {
				answer = err.Error()
			}
			_, _ = io.WriteString(conn, answer)
			_ = conn.Close()
		}
	}()
	return listener, nil
}

// Probe runs one of the probes against the worker that listens on socket.
func Probe(socket, probe string) error {
	if probe != Live && probe != Ready {
		return fmt.Errorf("the probe %q is neither %q nor %q", probe, Live, Ready)
	}
	answer, err := ask(socket)
	if err != nil {
		return fmt.Errorf("the worker does not answer: %w", err)
	}
	if probe == Ready && answer != ok {
		return errors.New(answer)
	}
	return nil
}

func ask(socket string) (string, error) {
	conn, err := net.DialTimeout("unix", socket, answerTimeout)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	if err := conn.SetDeadline(time.Now().Add(answerTimeout)); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(conn)
	return string(answer), err
}
