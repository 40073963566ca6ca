// Package batch packs reads into as few calls as their APIs allow, and runs those side by side.
package batch

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/cloud"
)

// A Future is one part of a call's result.
type Future[T any] struct {
	done   chan struct{}
	result cloud.Result[T]
	then   func()
}

// Then has do run in a goroutine of its own once the call has ended. It must come before the calls are started.
func (f *Future[T]) Then(do func()) { f.then = do }

// Wait returns once the call has ended, which it does within its time-out.
func (f *Future[T]) Wait() (T, error) {
	<-f.done
	return f.result.Value, f.result.Err
}

// Calls are reads that have been planned. The zero value has none.
type Calls[I, T any] struct {
	byKey map[string][]*call[I, T]
}

type call[I, T any] struct {
	items   []I
	futures []*Future[T]
	do      func(context.Context, []I) []cloud.Result[T]
	done    chan struct{}
}

// Add plans the read of an item. Of the items that share a call, the first one's function is used.
func (b *Calls[I, T]) Add(batch cloud.Batch, item I, do func(context.Context, []I) []cloud.Result[T]) *Future[T] {
	if b.byKey == nil {
		b.byKey = map[string][]*call[I, T]{}
	}
	calls := b.byKey[batch.Key]
	if len(calls) == 0 || len(calls[len(calls)-1].items) >= batch.Limit {
		calls = append(calls, &call[I, T]{do: do, done: make(chan struct{})})
		b.byKey[batch.Key] = calls
	}
	c := calls[len(calls)-1]
	f := &Future[T]{done: c.done}
	c.items, c.futures = append(c.items, item), append(c.futures, f)
	return f
}

// Start runs the calls in the background, those to each API in the order in which they were added.
func (b *Calls[I, T]) Start(ctx context.Context, limits *Limits, timeout time.Duration) {
	for key, calls := range b.byKey {
		go dispatch(ctx, key, calls, limits.of(key).enter, timeout)
	}
}

// Retry is Start for calls that timed out the last time, and so are likely to again. They hold up no others: a few run
// at once, in a new order each time, and they share one time-out, however many they are.
func (b *Calls[I, T]) Retry(ctx context.Context, limits *Limits, timeout time.Duration) {
	for key, calls := range b.byKey {
		// The clock seeds the order, so that a run on a virtual one repeats exactly.
		rand.New(rand.NewPCG(uint64(time.Now().UnixNano()), 0)).Shuffle(len(calls), func(i, j int) { calls[i], calls[j] = calls[j], calls[i] })
		go func() {
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			dispatch(ctx, key, calls, limits.of(key).retries.enter, timeout)
			for _, c := range calls {
				<-c.done
			}
		}()
	}
}

func dispatch[I, T any](ctx context.Context, key string, calls []*call[I, T], enter func(context.Context) (func(), error), timeout time.Duration) {
	for _, c := range calls {
		leave, err := enter(ctx)
		if err != nil {
			c.finish(nil, fmt.Errorf("waiting behind other calls that got no answer: %w", err))
			continue
		}
		go func() {
			defer leave()
			c.run(ctx, key, timeout)
		}()
	}
}

func (c *call[I, T]) run(ctx context.Context, key string, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var results []cloud.Result[T]
	err := cloud.Recover(func() error {
		if results = c.do(ctx, c.items); len(results) != len(c.items) {
			return fmt.Errorf("%s gave %d results for %d reads", key, len(results), len(c.items))
		}
		return nil
	})
	c.finish(results, err)
}

func (c *call[I, T]) finish(results []cloud.Result[T], err error) {
	for i, f := range c.futures {
		if f.result.Err = err; err == nil {
			f.result = results[i]
		}
	}
	close(c.done)
	for _, f := range c.futures {
		if f.then != nil {
			go f.then()
		}
	}
}
