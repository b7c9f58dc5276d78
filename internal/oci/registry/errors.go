package registry

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/kernelmodules/kernel-modules/internal/oci"
)

var (
	// ErrPlainHTTP means that a request would have used plain HTTP, and that this was not allowed.
	ErrPlainHTTP = errors.New("plain HTTP needs registryTLS.insecure")
	// ErrLogin is for an Authenticator that fails to obtain its credentials. If its error wraps ErrLogin,
	// Connection.Do goes on to the next login.
	ErrLogin = errors.New("cannot log in")
)

// These patterns match the parts of a network error that change from one attempt to the next.
var (
	localAddressOrTime = regexp.MustCompile(`\S+:\d+->|current time \S+ `)
	remoteAddress      = regexp.MustCompile(`\b(tcp|udp) \S+:\d+:`)
)

// Explain turns an error of the registry library into oci.ErrDenied, oci.ErrAbsent or a short message.
// The same fault always gives the same text, so that a status that quotes it is not rewritten after every attempt.
func Explain(err error) error {
	if err == nil {
		return nil
	}
	answer, isAnswer := errors.AsType[*transport.Error](err)
	switch {
	case !isAnswer:
		return errors.New(stableText(err))
	case answer.StatusCode == http.StatusUnauthorized, answer.StatusCode == http.StatusForbidden:
		return oci.ErrDenied
	case isMissingManifest(answer):
		return oci.ErrAbsent
	}
	return fmt.Errorf("the registry answers %d %s", answer.StatusCode, http.StatusText(answer.StatusCode))
}

// isMissingManifest ignores a 404 for any other path, because an ingress may send that when its registry is down.
func isMissingManifest(answer *transport.Error) bool {
	isManifest := answer.Request != nil && strings.Contains(answer.Request.URL.Path, "/manifests/")
	return isManifest && answer.StatusCode == http.StatusNotFound
}

func stableText(err error) string {
	text := strings.Join(strings.Fields(err.Error()), " ")
	text = localAddressOrTime.ReplaceAllString(text, "")
	return remoteAddress.ReplaceAllString(text, "$1:")
}

// dependsOnLogin reports whether another login might avoid an error. That is true for any answer of the registry:
// it may hide a private image behind a 404, or limit the request rate of one account.
func dependsOnLogin(err error) bool {
	_, isAnswer := errors.AsType[*transport.Error](err)
	return isAnswer || errors.Is(err, ErrLogin)
}

// rankError says how informative the error of one login is. Connection.Do returns the first one of the highest rank.
func rankError(err error, login authn.Authenticator) int {
	explained := Explain(err)
	switch {
	case errors.Is(explained, oci.ErrDenied):
		return 0
	case !errors.Is(explained, oci.ErrAbsent):
		return 2 // The image may exist. The hooks must not conclude that it has to be built.
	case login == authn.Anonymous:
		return 0 // A registry may answer 404 to hide an image from anonymous users.
	}
	return 1
}
