package cluster

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"k8s.io/client-go/rest"
)

// This file lets a test break a cluster.

// startFront starts a proxy to the API server that sends each request through Intercept. It has the same certificate.
func (c *Cluster) startFront() error {
	pair, err := tls.LoadX509KeyPair(filepath.Join(c.Dir, "server.crt"), filepath.Join(c.Dir, "server.key"))
	if err != nil {
		return err
	}
	direct, err := rest.TransportFor(rest.AnonymousClientConfig(c.Config(Admin)))
	if err != nil {
		return err
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: c.Address})
	proxy.Transport, proxy.FlushInterval, proxy.ErrorLog = c.Intercept(direct), -1, log.New(io.Discard, "", 0)
	c.front = httptest.NewUnstartedServer(proxy)
	c.front.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	c.front.EnableHTTP2 = true
	c.front.Config.ErrorLog = proxy.ErrorLog
	c.front.StartTLS()
	return nil
}

// OperatorEnded reports whether the operator has exited, as a kubelet would notice.
func (c *Cluster) OperatorEnded() bool {
	return c.operator == nil || c.operator.Exited() != nil
}

// hooks returns the processes that the operator has started and that still run.
func (c *Cluster) hooks() (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", c.operator.pid))
	for _, list := range lists {
		data, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(data)) {
			if pid, err := strconv.Atoi(field); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// KillHooks kills the hooks that the operator is running, and returns how many it killed.
func (c *Cluster) KillHooks() (killed int) {
	for _, pid := range c.hooks() {
		if group, _ := syscall.Getpgid(pid); group != c.operator.pid {
			continue
		}
		if err := syscall.Kill(pid, syscall.SIGKILL); err == nil {
			killed++
		}
	}
	return killed
}
