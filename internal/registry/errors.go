package registry

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// ownPort differs with each connection.
var ownPort = regexp.MustCompile(`\S+:\d+->`)

// Explain puts a registry's error in words that are the same on every try, so that a status that quotes it stays as it is.
func Explain(err error) error {
	refusal, answered := errors.AsType[*transport.Error](err)
	switch {
	case err == nil:
		return nil
	case !answered:
		return errors.New(ownPort.ReplaceAllString(strings.Join(strings.Fields(err.Error()), " "), ""))
	case refusal.StatusCode == http.StatusUnauthorized, refusal.StatusCode == http.StatusForbidden:
		return ErrDenied
	case refusal.StatusCode == http.StatusNotFound:
		return ErrAbsent
	}
	return fmt.Errorf("the registry answers %d %s", refusal.StatusCode, http.StatusText(refusal.StatusCode))
}
