package kube

import apierrors "k8s.io/apimachinery/pkg/api/errors"

// IsStale reports whether an error only means that the object has changed since it was read: it was edited,
// created or deleted. The event for that change starts the next hook run, so the error needs no other handling.
func IsStale(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}

// IgnoreNotFound returns nil for a "not found" error, and any other error as it is.
func IgnoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
