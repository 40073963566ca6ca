package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

const (
	// storeTimeout bounds one load, or one commit with its retries.
	storeTimeout = 10 * time.Second
	// storeParallelism bounds the groups that one call loads or updates side by side.
	storeParallelism = 64
)

// A snapshot is a record as it was at one version.
type snapshot struct {
	core.Record
	version store.Version
}

// A change makes a copy of a record into its next version, and returns entries for its history. It may
// run again on a newer record. If it fails, with core.ErrUnchanged too, nothing is written.
type change func(*core.Record) ([]core.Entry, error)

// read returns what the store has under a name.
func (e *Engine) read(ctx context.Context, name string) (store.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	stored, err := e.store.Load(ctx, name)
	if err != nil {
		return store.Record{}, fmt.Errorf("reading the store: %w", err)
	}
	return stored, nil
}

// writeJSON is write for a value that needs no more than encoding.
func (e *Engine) writeJSON(ctx context.Context, name string, old store.Version, value any) (store.Version, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	return e.write(ctx, name, old, data)
}

// write stores data under a name, if that is still at version old.
func (e *Engine) write(ctx context.Context, name string, old store.Version, data []byte, entries ...store.Entry) (store.Version, error) {
	version, err := e.store.Swap(ctx, name, old, data, entries...)
	if err != nil {
		return "", fmt.Errorf("writing to the store: %w", err)
	}
	return version, nil
}

// load returns the group's record, which is the zero Record if it has none.
func (e *Engine) load(ctx context.Context, g *group) (*snapshot, error) {
	stored, err := e.read(ctx, g.name)
	if err != nil || stored.Version == "" {
		return &snapshot{}, err
	}
	r, err := core.DecodeRecord(g.name, stored.Data)
	return &snapshot{r, stored.Version}, err
}

// commit is the one place that writes a record. It applies edit by
// compare-and-swap, to known if that is not nil and then to each newer record
// that a conflict reveals. It returns the last record that it saw, beside edit's error too.
func (e *Engine) commit(ctx context.Context, g *group, known *snapshot, edit change) (*snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	// Writers in one process go one at a time, so that conflicts are only between processes.
	select {
	case g.writing <- struct{}{}:
		defer func() { <-g.writing }()
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting to write to the store: %w", ctx.Err())
	}
	if known == nil {
		var err error
		if known, err = e.load(ctx, g); err != nil {
			return nil, err
		}
	}
	for conflicts := 0; ; conflicts++ {
		next := new(*known)
		entries, err := edit(&next.Record)
		if errors.Is(err, core.ErrUnchanged) {
			return known, nil
		} else if err != nil {
			return known, err
		}
		if err = e.swap(ctx, g, known.version, next, entries); err == nil {
			return next, nil
		}
		if errors.Is(err, store.ErrConflict) {
			pause(ctx, conflicts, e.now())
		}
		// A write can succeed and lose its reply, and an SDK's retry of it then conflicts with itself.
		found, loadErr := e.load(ctx, g)
		switch {
		case loadErr == nil && found.Write == next.Write:
			return found, nil
		case !errors.Is(err, store.ErrConflict):
			return nil, err
		case loadErr != nil:
			return nil, loadErr
		}
		known = found
	}
}

// loadCurrent loads g's record or, if its resource has gone to another name, that name's.
func (e *Engine) loadCurrent(ctx context.Context, g *group) (*group, *snapshot, error) {
	known, err := e.load(ctx, g)
	if err != nil || !known.MovedFrom(&g.fixed) {
		return g, known, err
	}
	if holder, theirs, err := e.successor(ctx, g, known); holder != nil || err != nil {
		return holder, theirs, err
	}
	return g, known, nil
}

// commitCurrent is commit for the record that loadCurrent would load, so that an alarm
// or a pin given to a former name is not lost. It returns the record only if it is g's own.
func (e *Engine) commitCurrent(ctx context.Context, g *group, edit change) (*snapshot, error) {
	unlessMoved := func(r *core.Record) ([]core.Entry, error) {
		if r.MovedFrom(&g.fixed) {
			return nil, errMoved
		}
		return edit(r)
	}
	known, err := e.commit(ctx, g, nil, unlessMoved)
	if !errors.Is(err, errMoved) {
		return known, err
	}
	switch holder, theirs, err := e.successor(ctx, g, known); {
	case err != nil:
		return nil, err
	case holder != nil:
		_, err = e.commit(ctx, holder, theirs, unlessMoved)
		return nil, err
	case e.now().Sub(known.Moved).Abs() < handoverTime:
		return nil, errMoved
	}
	return e.commit(ctx, g, known, edit)
}

// swap writes next over version old, and sets next's version.
func (e *Engine) swap(ctx context.Context, g *group, old store.Version, next *snapshot, entries []core.Entry) (err error) {
	next.Format, next.Write = max(next.Format, 1), e.options.NewID()
	stored := make([]store.Entry, len(entries))
	for i, entry := range entries {
		if stored[i], err = entry.Encode(next.Format); err != nil {
			return err
		}
	}
	data, err := next.Stored()
	if err == nil {
		next.version, err = e.write(ctx, g.name, old, data, stored...)
	}
	return err
}

// pause spreads out writers that keep colliding. The first two retries are immediate.
// The clock seeds the wait, so that a run on a virtual one repeats exactly.
func pause(ctx context.Context, conflicts int, now time.Time) {
	if conflicts < 2 {
		return
	}
	jitter := rand.New(rand.NewPCG(uint64(now.UnixNano()), uint64(conflicts)))
	select {
	case <-time.After(time.Duration(jitter.Int64N(int64(time.Millisecond) << min(conflicts, 7)))):
	case <-ctx.Done():
	}
}
