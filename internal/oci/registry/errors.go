package registry

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/kernelmodules/kernel-modules/internal/oci"
)

// fleeting is what differs from one try to the next: the addresses of a connection, and the time.
var fleeting = regexp.MustCompile(`\S+:\d+->|current time \S+ `)

var dialled = regexp.MustCompile(`\b(tcp|udp) \S+:\d+:`)

// Explain puts a registry's error in words that are the same on every try, so that a status that quotes it stays as it is.
func Explain(err error) error {
	refusal, answered := errors.AsType[*transport.Error](err)
	switch {
	case err == nil:
		return nil
	case !answered:
		return errors.New(dialled.ReplaceAllString(fleeting.ReplaceAllString(strings.Join(strings.Fields(err.Error()), " "), ""), "$1:"))
	case refusal.StatusCode == http.StatusUnauthorized, refusal.StatusCode == http.StatusForbidden:
		return oci.ErrDenied
	case refusal.StatusCode == http.StatusNotFound && refusal.Request != nil && strings.Contains(refusal.Request.URL.Path, "/manifests/"):
		// Elsewhere, it may come from an ingress whose registry is down.
		return oci.ErrAbsent
	}
	return fmt.Errorf("the registry answers %d %s", refusal.StatusCode, http.StatusText(refusal.StatusCode))
}
