package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/internal/notify"
)

const (
	// functionTick is the time between the ticks of a function, which is not told it.
	functionTick = time.Minute
	// releaseTime is kept from a deadline, for the deliveries under way to store how far they came.
	releaseTime = time.Second
	backlogFull = "it had waited for too long, or behind too many"
)

// commitAnnounced is commit for an evaluation's write. The notices that follow from it are stored by that same write.
func (e *Engine) commitAnnounced(ctx context.Context, g *group, known *snapshot, edit change) (*snapshot, error) {
	audience := notify.Audience(e.Config().Notify, g.name)
	var dropped int
	var checked time.Time
	stored, err := e.commit(ctx, g, known, func(r *core.Record) ([]core.Entry, error) {
		checked, dropped = r.Checked, 0
		entries, err := edit(r)
		if err == nil {
			dropped = r.Announce(&g.fixed, audience, entries)
		}
		return entries, err
	})
	if err != nil {
		return stored, err
	}
	e.courier.Drop(g.name, dropped, backlogFull)
	if !checked.IsZero() && e.now().Sub(checked) > cmp.Or(e.options.Tick, functionTick)*3/2 {
		e.outage.noteGap()
	}
	if e.options.OnStatus != nil {
		e.options.OnStatus(stored.Status(&g.fixed, false, e.now()))
	}
	return stored, nil
}

// announce follows an evaluation that made these entries, and whose last write left this record.
func (e *Engine) announce(g *group, stored *snapshot, entries []core.Entry) {
	for _, entry := range entries {
		if entry.Outcome == core.Resized && e.options.OnResize != nil {
			e.options.OnResize(entry.WithoutInputs())
		}
	}
	e.deliver(g, stored)
}

func (e *Engine) deliver(g *group, stored *snapshot) {
	e.courier.Deliver(e.Config().Notify, g.name, stored.Outbox, func(ctx context.Context, edit func(core.Outbox) (core.Outbox, error)) error {
		_, err := e.commit(ctx, g, nil, func(r *core.Record) (_ []core.Entry, err error) {
			if r.MovedFrom(&g.fixed) {
				return nil, core.ErrUnchanged // The outbox has gone to the group's new name.
			}
			r.Outbox, err = edit(r.Outbox)
			return nil, err
		})
		return err
	})
}

// removals follows the groups that have left the policy, until their incidents are closed.
type removals struct {
	mu sync.Mutex
	// ticked is the last tick's version of the groups.
	ticked *groupSet
	groups []*group
}

// announceRemovals follows a tick. Nothing else would close the incidents of a group that is no longer evaluated.
func (e *Engine) announceRemovals(ctx context.Context) {
	if !e.removals.mu.TryLock() {
		return
	}
	defer e.removals.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	r, set := &e.removals, e.groups()
	if r.ticked != set && len(set.config.Notify) > 0 {
		r.groups = append(r.groups, r.ticked.all...)
	}
	r.ticked = set
	r.groups = slices.DeleteFunc(r.groups, func(g *group) bool { return set.byName[g.name] != nil || e.dismiss(ctx, g) })
}

// dismiss closes the incidents of a group that is no longer evaluated, and reports whether nothing is left to send.
func (e *Engine) dismiss(ctx context.Context, g *group) bool {
	stored, err := e.commit(ctx, g, nil, func(r *core.Record) ([]core.Entry, error) {
		entry := core.Entry{ID: e.options.NewID(), At: e.now(), Group: g.name, Resource: cmp.Or(g.fixed.Resource, r.Resource), Outcome: core.Superseded}
		return nil, r.Dismiss(notify.Bystanders(e.Config().Notify), entry)
	})
	if err != nil {
		return false
	}
	if stored.Outbox.Len() == 0 || !stored.Moved.IsZero() {
		return true
	}
	e.deliver(g, stored)
	return false
}

// Drain waits for evaluations and notifications that are still under way. A function calls it before it
// returns, since its process may then be frozen. Notifications that cannot be sent in time are left in the store.
func (e *Engine) Drain(ctx context.Context) error {
	if deadline, ok := ctx.Deadline(); ok {
		defer time.AfterFunc(time.Until(deadline)-releaseTime, e.courier.Interrupt).Stop()
	}
	return e.background.Wait(ctx)
}

// Notifications counts those that were accepted, those that were given up on, and the deliveries that are to be tried again.
func (e *Engine) Notifications() (sent, dropped, failed uint64) {
	return e.courier.Sent.Load(), e.courier.Dropped.Load(), e.courier.Failed.Load()
}
