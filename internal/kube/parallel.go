package kube

import (
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const concurrency = 16

// InParallel calls do for each item, as many at a time as the API server is asked to bear.
func InParallel[T any](items []T, do func(T)) {
	queue := make(chan T)
	var workers sync.WaitGroup
	for range min(concurrency, len(items)) {
		workers.Go(func() {
			for item := range queue {
				do(item)
			}
		})
	}
	for _, item := range items {
		queue <- item
	}
	close(queue)
	workers.Wait()
}

// IsStale reports whether an error only says that the object has moved on. Its event starts the next run.
func IsStale(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}

// Pointers returns a list's items as pointers into it.
func Pointers[T any](items []T) []*T {
	pointers := make([]*T, len(items))
	for i := range items {
		pointers[i] = &items[i]
	}
	return pointers
}
