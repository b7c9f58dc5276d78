package statusmsg

import (
	"errors"
	"fmt"
)

type reasoned struct {
	error
	reason string
}

func (r reasoned) Unwrap() error { return r.error }

// Errorf returns an error that carries the reason to show in a status, such as LoadFailed.
func Errorf(reason, format string, args ...any) error {
	return reasoned{fmt.Errorf(format, args...), reason}
}

// ReasonOf returns the reason that err carries. If it carries none, ReasonOf returns fallback.
func ReasonOf(err error, fallback string) string {
	if r, ok := errors.AsType[reasoned](err); ok {
		return r.reason
	}
	return fallback
}
