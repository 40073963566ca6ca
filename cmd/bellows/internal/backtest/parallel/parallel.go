// Package parallel runs the parts of a long job side by side, and reports its progress.
package parallel

import (
	"sync"

	"golang.org/x/sync/errgroup"
)

// Map calls work on at most limit items at once, and returns the results in the items' order.
// It calls progress after each success, one call at a time.
func Map[T, R any](items []T, limit int, progress func(done, total int), work func(T) (R, error)) ([]R, error) {
	results, done := make([]R, len(items)), 0
	var group errgroup.Group
	var mu sync.Mutex
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() (err error) {
			if results[i], err = work(item); err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			done++
			progress(done, len(items))
			return nil
		})
	}
	return results, group.Wait()
}
