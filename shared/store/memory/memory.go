// Package memory is a store that lasts as long as its process, for tests and scenarios.
package memory

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/store"
)

type memory struct {
	mu      sync.Mutex
	writes  int
	records map[string]store.Record
	history map[string][]store.Entry // oldest first
}

// New returns an empty store.
func New() store.Store {
	return &memory{records: map[string]store.Record{}, history: map[string][]store.Entry{}}
}

func (m *memory) Load(ctx context.Context, group string) (store.Record, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.records[group]
	r.Data = bytes.Clone(r.Data)
	return r, ctx.Err()
}

func (m *memory) Swap(ctx context.Context, group string, old store.Version, data []byte, entries ...store.Entry) (store.Version, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.records[group].Version != old {
		return "", store.ErrConflict
	}
	m.writes++
	version := store.Version(strconv.Itoa(m.writes))
	m.records[group] = store.Record{Data: bytes.Clone(data), Version: version}
	for _, e := range entries {
		e = store.Entry{ID: e.ID, At: e.At.Truncate(time.Microsecond).UTC(), Data: bytes.Clone(e.Data)}
		i, found := slices.BinarySearchFunc(m.history[group], e, func(a, b store.Entry) int { return b.Place().Compare(a.Place()) })
		if found {
			m.history[group][i] = e
		} else {
			m.history[group] = slices.Insert(m.history[group], i, e)
		}
	}
	return version, nil
}

func (m *memory) History(ctx context.Context, group string, r store.Range) ([]store.Entry, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var entries []store.Entry
	for _, e := range slices.Backward(m.history[group]) {
		if e.At.Before(r.Since) || r.Limit > 0 && len(entries) == r.Limit {
			break
		}
		if r.Until.IsZero() || e.At.Before(r.Until) {
			e.Data = bytes.Clone(e.Data)
			entries = append(entries, e)
		}
	}
	return entries, ctx.Err()
}

func (m *memory) Prune(ctx context.Context, group string, before time.Time) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.history[group] = slices.DeleteFunc(m.history[group], func(e store.Entry) bool { return e.At.Before(before) })
	return ctx.Err()
}

func (m *memory) Names(ctx context.Context) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.records)), ctx.Err()
}

func (m *memory) Delete(ctx context.Context, group string, old store.Version) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if old == "" || m.records[group].Version != old {
		return store.ErrConflict
	}
	delete(m.records, group)
	return nil
}

func (m *memory) Close() error { return nil }
