package kube

import (
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"
)

// maxRequests is how many calls one InParallel makes at a time.
const maxRequests = 16

// InParallel calls do for each item, and returns when all calls have returned.
// It is for calls that make requests to the API server, and limits how many run at a time.
func InParallel[T any](items []T, do func(T)) {
	InParallelUpTo(maxRequests, items, do)
}

// InParallelUpTo is InParallel with a limit that the caller chooses.
func InParallelUpTo[T any](limit int, items []T, do func(T)) {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error {
			do(item)
			return nil
		})
	}
	_ = group.Wait()
}

// TryInParallel is InParallel for calls that can fail. It makes every call, and returns all of their errors.
func TryInParallel[T any](items []T, do func(T) error) error {
	var mu sync.Mutex
	var errs error
	InParallel(items, func(item T) {
		err := do(item)
		mu.Lock()
		defer mu.Unlock()
		errs = errors.Join(errs, err)
	})
	return errs
}
