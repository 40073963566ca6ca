package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

// Records are stored by group name, and follow their resource through an index of
// resolved keys. No write spans two records, so a handover goes through the index:
// the old record is fenced, its contents are put in the index, and the new record
// takes them from there. A process may die after any step, and the next repeats them.

const (
	// indexPrefix begins the key of each entry in the index.
	indexPrefix = store.Reserved + "resource-"
	maxLinks    = 5
	// handoverTime is how long after its fence a record may still be on its way to another name.
	handoverTime = 30 * time.Second
)

var errMoved = errors.New("the group is being renamed; try again")

// An indexEntry says which group has a resource.
type indexEntry struct {
	Format int    `json:"format"`
	Group  string `json:"group"`
	// Parked is the resource's record while no group's name holds it.
	Parked *core.Record `json:"parked,omitempty"`

	key     string
	version store.Version
}

// link makes g's record that of the resource with the given key, and returns it.
func (e *Engine) link(ctx context.Context, g *group, key string) (*snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	for conflicts := 0; ; conflicts++ {
		linked, err := e.tryLink(ctx, g, key)
		if !errors.Is(err, store.ErrConflict) || conflicts == maxLinks {
			return linked, err
		}
		pause(ctx, conflicts, e.now())
	}
}

func (e *Engine) tryLink(ctx context.Context, g *group, key string) (*snapshot, error) {
	mine, err := e.load(ctx, g)
	if err != nil || mine.Linked(&g.fixed, key) {
		return mine, err
	}
	if err := mine.MayLink(g.definition(), key, e.now()); err != nil {
		return nil, err
	}
	mark, err := e.StoreMark(ctx, true)
	if err != nil {
		return nil, err
	}
	if err := e.park(ctx, g, mine, key); err != nil {
		return nil, err
	}
	index, err := e.loadIndex(ctx, key)
	if err != nil {
		return nil, err
	}
	from, err := e.release(ctx, g, mine, index, key)
	if err != nil {
		return nil, err
	}
	index.Group, index.Parked = g.name, from
	if err := e.swapIndex(ctx, index); err != nil {
		return nil, err
	}

	record, entries := core.Link(mine.Record, from, &g.fixed, key, e.options.NewID(), e.now())
	next := &snapshot{Record: record}
	next.Store = mark.ID
	if err := e.swap(ctx, g, mine.version, next, entries); err != nil {
		return nil, err
	}
	if from != nil {
		// A copy that stays behind is older than the record, and is used only if that is deleted.
		index.Parked = nil
		_ = e.swapIndex(ctx, index)
	}
	return next, nil
}

// park leaves in the index the record of a resource that g no longer names, for whichever group names it next.
func (e *Engine) park(ctx context.Context, g *group, mine *snapshot, key string) error {
	if mine.Key == "" || mine.Key == key || !mine.Moved.IsZero() {
		return nil
	}
	index, err := e.loadIndex(ctx, mine.Key)
	if err != nil || index.Group != g.name {
		return err
	}
	index.Parked = mine.LeftBy(&g.fixed, e.now())
	return e.swapIndex(ctx, index)
}

// release takes the resource from the group that has it. It returns the resource's
// record, or nil if there is none or it is g's own.
func (e *Engine) release(ctx context.Context, g *group, mine *snapshot, index *indexEntry, key string) (*core.Record, error) {
	if index.Group == "" || index.Group == g.name {
		if mine.Holds(&g.fixed, key) && (index.Parked == nil || mine.Epoch >= index.Parked.Epoch) {
			return nil, nil
		}
		return index.Parked, nil
	}
	now, set := e.now(), e.groups()
	taker := core.Taker{Group: &g.fixed, Key: key, Lost: mine.Key == key && !mine.Moved.IsZero() && !set.dropped[index.Group]}
	if other := set.byName[index.Group]; other != nil {
		taker.Holder = &other.fixed
	}
	// The holder is written even if it has left the resource, which stops a link of its own that is under way.
	holder, err := e.commit(ctx, e.alias(g, index.Group), nil, func(r *core.Record) ([]core.Entry, error) {
		return nil, r.Fence(taker, now)
	})
	if err != nil || holder.Key != key || index.Parked != nil && index.Parked.Epoch > holder.Epoch {
		return index.Parked, err
	}
	return holder.KnownAs(index.Group, now), nil
}

// alias returns g under another name, to read or write that name's record.
func (e *Engine) alias(g *group, name string) *group {
	other := *g
	other.name, other.local = name, e.newLocal()
	return &other
}

// successor returns the group to which a fenced record has gone, with its record, or nil.
func (e *Engine) successor(ctx context.Context, g *group, fenced *snapshot) (*group, *snapshot, error) {
	index, err := e.loadIndex(ctx, fenced.Key)
	if err != nil || index.Group == "" {
		return nil, nil, err
	}
	holder := e.alias(g, index.Group)
	known, err := e.load(ctx, holder)
	if err != nil || known.Key != fenced.Key || !known.Moved.IsZero() {
		return nil, nil, err
	}
	return holder, known, nil
}

func (e *Engine) loadIndex(ctx context.Context, resource string) (*indexEntry, error) {
	return e.loadIndexAt(ctx, fmt.Sprintf("%s%x", indexPrefix, sha256.Sum256([]byte(resource))))
}

func (e *Engine) loadIndexAt(ctx context.Context, key string) (*indexEntry, error) {
	index := &indexEntry{key: key}
	stored, err := e.read(ctx, index.key)
	if index.version = stored.Version; stored.Version != "" {
		if err := core.Decode(stored.Data, index, &index.Format); err != nil {
			return nil, fmt.Errorf("the record %q %w; it was left as it is", index.key, err)
		}
	}
	return index, err
}

func (e *Engine) swapIndex(ctx context.Context, index *indexEntry) (err error) {
	index.Format = core.Format
	index.version, err = e.writeJSON(ctx, index.key, index.version, index)
	return err
}
