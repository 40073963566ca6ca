package backup

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/engine"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

const (
	// lateEntries is how long before its write an entry may be dated.
	lateEntries = 10 * time.Minute
	maxTries    = 20
)

// A snapshot is a record, with the recent entries that its history had at that version.
type snapshot struct {
	store.Record
	recent []store.Entry
	// models is the record, named modelsKey, of what the group's budget rules had learnt by then.
	models    store.Record
	modelsKey string
}

// Export writes everything in a store that may be in use. Each group's record and history are as they were at one
// moment. The store's own records, which hold the definitions and tie a renamed group's records together, did not change meanwhile.
func Export(ctx context.Context, s store.Store, out io.Writer, now time.Time) (Summary, error) {
	w := &writer{out: bufio.NewWriter(out), sum: sha256.New()}
	w.write(line{Export: format, At: now.UTC()})
	var summary Summary
	add := func(name string, e store.Entry) {
		w.write(line{History: name, ID: e.ID, At: e.At, Data: e.Data})
		summary.Entries++
	}

	// Old history is most of a store, and no longer changes. It goes first, so that the rest takes only a moment.
	names, err := s.Names(ctx)
	if err != nil {
		return Summary{}, err
	}
	slices.Sort(names)
	settled := now.Add(-lateEntries)
	for _, name := range slices.DeleteFunc(slices.Clone(names), isReserved) {
		readPage := func(page store.Range) ([]store.Entry, error) { return s.History(ctx, name, page) }
		for e, err := range store.Pages(store.Range{Until: settled}, readPage) {
			if err != nil {
				return Summary{}, err
			}
			add(name, e)
		}
	}
	records, err := snapshotAll(ctx, s, settled)
	if err != nil {
		return Summary{}, err
	}
	names = slices.Sorted(maps.Keys(records))
	for _, name := range names {
		for _, e := range records[name].recent {
			add(name, e)
		}
	}
	for _, name := range names {
		if w.write(line{Record: name, Data: records[name].Data}); !isReserved(name) {
			summary.Groups++
		}
	}
	summary.Store = markOf(records[engine.MarkKey].Data).ID
	return summary, w.close()
}

func isReserved(name string) bool { return strings.HasPrefix(name, store.Reserved) }

// snapshotAll reads the store's own records before and after the groups', until they are the same both times.
// Models are left out of that: in a large store some group is always saving its own.
func snapshotAll(ctx context.Context, s store.Store, since time.Time) (map[string]snapshot, error) {
	own := func(name string) (snapshot, error) {
		r, err := s.Load(ctx, name)
		return snapshot{Record: r}, err
	}
	before, err := collect(ctx, s, true, own)
	for try := 0; err == nil && try < maxTries; try++ {
		var groups, after map[string]snapshot
		if groups, err = collect(ctx, s, false, func(name string) (snapshot, error) { return snapshotOf(ctx, s, name, since) }); err != nil {
			break
		}
		if after, err = collect(ctx, s, true, own); err == nil && maps.Equal(versions(before), versions(after)) {
			for name, g := range groups {
				if after[name] = g; g.models.Version != "" {
					after[g.modelsKey] = snapshot{Record: g.models}
				}
			}
			return after, nil
		}
		before = after
	}
	if err == nil {
		err = errors.New("groups were added or changed throughout the export; try again when that is done")
	}
	return nil, err
}

func versions(records map[string]snapshot) map[string]store.Version {
	all := map[string]store.Version{}
	for name, r := range records {
		if !strings.HasPrefix(name, engine.ModelsPrefix) {
			all[name] = r.Version
		}
	}
	return all
}

// collect reads either the store's own records or the groups'.
func collect(ctx context.Context, s store.Store, own bool, read func(name string) (snapshot, error)) (map[string]snapshot, error) {
	names, err := s.Names(ctx)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var reads errgroup.Group
	reads.SetLimit(parallelism)
	all := map[string]snapshot{}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return isReserved(name) != own }) {
		reads.Go(func() error {
			found, err := read(name)
			mu.Lock()
			defer mu.Unlock()
			if found.Version != "" {
				all[name] = found
			}
			return err
		})
	}
	return all, reads.Wait()
}

func snapshotOf(ctx context.Context, s store.Store, name string, since time.Time) (snapshot, error) {
	before, err := s.Load(ctx, name)
	if err != nil {
		return snapshot{}, err
	}
	for range maxTries {
		found := snapshot{Record: before}
		if found.recent, err = s.History(ctx, name, store.Range{Since: since}); err != nil {
			return snapshot{}, err
		}
		if r, damage := core.DecodeRecord(name, before.Data); damage == nil && r.Key != "" && r.Moved.IsZero() {
			found.modelsKey = engine.ModelsKey(r.Key)
			if found.models, err = s.Load(ctx, found.modelsKey); err != nil {
				return snapshot{}, err
			}
		}
		after, err := s.Load(ctx, name)
		if err != nil || after.Version == before.Version {
			return found, err
		}
		before = after
	}
	return snapshot{}, fmt.Errorf("the record of group %q changed each time that it was read; try again", name)
}
