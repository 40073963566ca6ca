package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/internal/pace"
)

const (
	// maxBatch is the number of groups whose reads are batched together.
	maxBatch = 1000
	// maxInFlight bounds a tick's memory. It is more than a batch, so that the next
	// does not wait for the slowest groups of the last.
	maxInFlight  = maxBatch * 3 / 2
	choreTimeout = 20 * time.Second
	// loadWait is how long the records that have loaded wait for another, with which they could share calls.
	loadWait = 250 * time.Millisecond
)

// A dueGroup is one that a tick is to evaluate.
type dueGroup struct {
	group  *group
	known  *snapshot
	result *core.Entry
}

// Tick evaluates every group, asking the cloud about its alarms too, and then
// runs the policy's chores. The groups that have waited longest go first, so a
// tick that is cut short starves none. Results are in the policy's order, and
// leave out the groups that another process took or an earlier tick still has.
func (e *Engine) Tick(ctx context.Context) Report { return e.tick(ctx, e.Refresh(ctx)) }

// tick is given the error of reading the store's groups. It then evaluates those that it knows, and leaves the chores.
func (e *Engine) tick(ctx context.Context, unread error) Report {
	set := e.groups()
	results := make([]core.Entry, len(set.all))
	loaded := make(chan dueGroup, len(set.all))
	go func() {
		defer close(loaded)
		pace.Each(len(set.all), storeParallelism, func(i int) {
			g := set.all[i]
			if !g.ticking.CompareAndSwap(false, true) {
				return
			}
			known, err := e.claim(ctx, g)
			if err == nil {
				loaded <- dueGroup{g, known, &results[i]}
				return
			}
			if errors.Is(err, errTaken) {
				e.outage.noteStored(g)
			} else {
				results[i] = e.publish(ctx, g, core.Entry{}, err)
			}
			g.ticking.Store(false)
		})
	}()

	inFlight := make(chan struct{}, maxInFlight)
	var wg sync.WaitGroup
	for first := range loaded {
		queue := gather(first, loaded)
		slices.SortFunc(queue, func(a, b dueGroup) int {
			return cmp.Or(a.known.State.Evaluated().Compare(b.known.State.Evaluated()), cmp.Compare(a.group.name, b.group.name))
		})
		for groups := range slices.Chunk(queue, maxBatch) {
			for range groups {
				inFlight <- struct{}{}
			}
			plan := e.planReads()
			for i, d := range groups {
				reading := plan.add(d.group, &d.known.Record, true)
				groups[i].known = nil
				wg.Add(1)
				// Most groups are waiting for their turn at the cloud, and need no goroutine until then.
				reading.resource.Then(func() {
					defer wg.Done()
					defer func() { <-inFlight }()
					defer d.group.ticking.Store(false)
					result, err := e.evaluate(ctx, d.group, d.known, reading)
					*d.result = e.publish(ctx, d.group, result, err)
				})
			}
			plan.start(ctx)
		}
	}
	wg.Wait()
	e.announceOutage(set)
	e.announceRemovals(ctx)

	// Of the processes that share a tick, the one with the first group does the chores.
	mine := e.options.SharedTick == 0 || len(results) == 0 || results[0].ID != ""
	report := Report{Results: slices.DeleteFunc(results, func(r core.Entry) bool { return r.ID == "" })}
	mine = mine && (len(report.Results) > 0 || len(set.all) == 0)
	if unread != nil {
		e.options.Log.ErrorContext(ctx, "chore failed", "error", unread)
		report.Chores = unread
	} else if mine && !slices.ContainsFunc(report.Results, func(r core.Entry) bool { return r.Outcome == core.Superseded }) {
		report.Chores = e.doChores(ctx, set)
		e.tendStore(ctx)
	}
	return report
}

var errTaken = errors.New("another process has the group in this tick")

// claim loads the record for a tick, and says why not if the group is not this process's to evaluate.
func (e *Engine) claim(ctx context.Context, g *group) (*snapshot, error) {
	known, err := e.load(ctx, g)
	if err == nil {
		err = known.GivesWay(g.definition(), e.now())
	}
	if err != nil || e.options.SharedTick == 0 {
		return known, err
	}
	if g.rank == "" {
		g.rank = e.options.NewID()
	}
	claim, mine := known.Take(g.rank, false, e.now(), e.options.SharedTick)
	if known.Claimant == g.rank && known.State.HasModels() {
		// Such a record is too large to write twice in a tick, so the evaluation's write renews the claim.
		known.Claim = claim
		return known, nil
	}
	known, err = e.commit(ctx, g, known, func(r *core.Record) ([]core.Entry, error) {
		before := r.Claim
		r.Claim, mine = before.Take(g.rank, r.OtherPolicy(&g.fixed), e.now(), e.options.SharedTick)
		if !mine && r.Claim == before {
			return nil, core.ErrUnchanged
		}
		return nil, r.GivesWay(g.definition(), e.now())
	})
	if err == nil && !mine {
		err = errTaken
	}
	return known, err
}

// gather returns first and the groups that follow it. It goes on without any
// that is slow to come, so that a record which cannot be read holds up no other.
func gather(first dueGroup, loaded <-chan dueGroup) []dueGroup {
	queue := []dueGroup{first}
	timer := time.NewTimer(loadWait)
	defer timer.Stop()
	for {
		select {
		case d, more := <-loaded:
			if !more {
				return queue
			}
			queue = append(queue, d)
			timer.Reset(loadWait)
		case <-timer.C:
			return queue
		}
	}
}

func (e *Engine) doChores(ctx context.Context, set *groupSet) error {
	if !e.doingChores.CompareAndSwap(false, true) {
		return nil
	}
	defer e.doingChores.Store(false)
	ctx, cancel := context.WithTimeout(ctx, choreTimeout)
	defer cancel()
	var errs []error
	for _, chore := range set.config.Chores {
		if err := cloud.Recover(func() error { return chore(ctx) }); err != nil {
			err = errors.New(core.Clip(err.Error()))
			e.options.Log.ErrorContext(ctx, "chore failed", "error", err)
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
