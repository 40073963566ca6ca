package definitions

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

// maxConflicts is how often a change is tried again after a conflict.
const maxConflicts = 50

// A Change is made whole or not at all. Either part may be absent, and a rename has both.
type Change struct {
	// Remove names the definition to take out.
	Remove string
	Put    *Definition
}

// Change makes the change that plan returns for the groups as they then are, and leaves the source up to date.
// It calls plan again if another process made a change meanwhile.
func (s *Source) Change(ctx context.Context, plan func(*View) (Change, error)) error {
	return s.swapIndex(ctx, func(next *index) (string, error) {
		c, err := plan(s.View())
		if err != nil || c == (Change{}) {
			return "", cmp.Or(err, core.ErrUnchanged)
		}
		next.Generation++
		if delete(next.Groups, c.Remove); c.Put == nil {
			return "", nil
		}
		d, id := *c.Put, newID()
		d.Format, d.pointer, next.Groups[d.Name] = core.Format, pointer{}, pointer{id, next.Generation}
		return id, write(ctx, s.store, bodyPrefix+id, "", d)
	})
}

// Retire takes out a definition whose deletion is done, unless it has been changed since the given generation.
func (s *Source) Retire(ctx context.Context, name string, generation int) error {
	return s.Change(ctx, func(v *View) (Change, error) {
		if d := v.Stored[name]; d == nil || d.Generation != generation {
			return Change{}, nil
		}
		return Change{Remove: name}, nil
	})
}

// swapIndex is the one place that writes the index. The function edit returns the id of any record that it has written for the index to point to.
func (s *Source) swapIndex(ctx context.Context, edit func(*index) (written string, err error)) error {
	if err := s.changing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.changing.Release(1)
	for conflicts := 0; ; conflicts++ {
		if err := s.Refresh(ctx); err != nil {
			return err
		}
		if err := s.trySwap(ctx, edit); !errors.Is(err, store.ErrConflict) || conflicts == maxConflicts {
			return err
		}
		time.Sleep(rand.N(time.Millisecond << min(conflicts+2, 8)))
	}
}

func (s *Source) trySwap(ctx context.Context, edit func(*index) (string, error)) error {
	// The edit may see a later snapshot than this one, and then the swap fails.
	old := s.snapshot.Load()
	next := old.index
	next.Format, next.Groups = core.Format, maps.Collect(maps.All(old.Groups))
	written, err := edit(&next)
	if errors.Is(err, core.ErrUnchanged) {
		return nil
	} else if err != nil {
		return err
	}
	err = write(ctx, s.store, IndexKey, old.version, next)
	unread := s.Refresh(ctx)
	switch {
	case err == nil || written != "" && s.snapshot.Load().ids()[written]: // Only the reply was lost.
		kept := next.ids()
		for id := range old.ids() {
			if !kept[id] {
				discard(ctx, s.store, id)
			}
		}
		return unread
	case written != "" && (errors.Is(err, store.ErrConflict) || errors.Is(err, ErrTooLarge)):
		discard(ctx, s.store, written)
	}
	return err
}

// ids returns those of the records that the index points to.
func (x *index) ids() map[string]bool {
	ids := map[string]bool{x.Policy: true}
	for _, p := range x.Groups {
		ids[p.ID] = true
	}
	delete(ids, "")
	return ids
}

// ClaimSweep reports whether no process has swept within the interval, and if so notes that this one does.
// It returns the time before which a record was last used longer ago than keep.
func (s *Source) ClaimSweep(ctx context.Context, now time.Time, interval, keep time.Duration) (expiry time.Time, claimed bool, err error) {
	due := func(x *index) bool { return now.Sub(x.Swept).Abs() >= interval }
	if !due(&s.snapshot.Load().index) {
		return expiry, false, nil
	}
	err = s.swapIndex(ctx, func(next *index) (string, error) {
		if claimed = due(next); !claimed {
			return "", core.ErrUnchanged
		}
		expiry, next.Jumps = next.Jumps.With(next.Swept, now, interval).Expiry(now, keep)
		next.Swept = now
		return "", nil
	})
	return expiry.Add(-core.ClockSlack), claimed && err == nil, err
}

// orphanAge is the time after which a record that the index does not point to is no longer part of a change under way.
const orphanAge = time.Hour

// Sweep deletes, among the store's names, the definitions that an interrupted change has left behind.
func (s *Source) Sweep(ctx context.Context, names []string, now time.Time) error {
	if err := s.Refresh(ctx); err != nil {
		return err
	}
	inForce := s.snapshot.Load().ids()
	for _, name := range names {
		var d Definition // A publication has the same field for its time.
		if id, ok := strings.CutPrefix(name, bodyPrefix); ok && !inForce[id] {
			if err := read(ctx, s.store, name, &d, &d.Format); err == nil && now.Sub(d.Changed) > orphanAge {
				discard(ctx, s.store, id)
			}
		}
	}
	return nil
}
