// Package reason attaches the reason that a user will see to an error.
package reason

import (
	"errors"
	"fmt"
)

type reasoned struct {
	error
	reason string
}

func (r reasoned) Unwrap() error { return r.error }

// Errorf returns an error that carries a reason.
func Errorf(reason, format string, args ...any) error {
	return reasoned{fmt.Errorf(format, args...), reason}
}

// Of returns the reason that err carries, or else fallback.
func Of(err error, fallback string) string {
	if r, ok := errors.AsType[reasoned](err); ok {
		return r.reason
	}
	return fallback
}
