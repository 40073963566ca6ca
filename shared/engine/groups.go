package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/internal/pace"
	"github.com/bellows-autoscaler/bellows/shared/members"
)

// A Caller is somebody who asks things of an engine.
type Caller struct {
	// Name goes into the history, beside whatever the caller changes.
	Name string
	// Team, if it is set, hides every group but that team's.
	Team string
}

// As returns the same engine, as the caller may use it.
func (e *Engine) As(c Caller) *Engine { return &Engine{process: e.process, caller: c} }

// Caller returns the one that As was given.
func (e *Engine) Caller() Caller { return e.caller }

// visible returns the groups that the caller sees.
func (e *Engine) visible() []*group {
	set := e.groups()
	return slices.DeleteFunc(slices.Clone(set.all), func(g *group) bool { return !set.config.Sees(e.caller.Team, g.Group) })
}

// Refresh reads the store's groups, if the engine's source has them. Tick and Handle do so themselves.
func (e *Engine) Refresh(ctx context.Context) error {
	if e.stored == nil {
		return nil
	}
	err := e.stored.Refresh(ctx)
	if err == nil {
		e.followed.CompareAndSwap(nil, e.groups())
	}
	return err
}

// Follow is Refresh for a server. It also evaluates, in the background, each stored group that has changed since the last call.
func (e *Engine) Follow(ctx context.Context) error {
	if err := e.Refresh(ctx); err != nil || e.stored == nil {
		return err
	}
	set, later := e.groups(), context.WithoutCancel(ctx)
	before := e.followed.Swap(set)
	if before == set {
		return nil
	}
	var evaluations []*pace.Run[core.Entry]
	for _, g := range set.all {
		if old := before.byName[g.name]; g.Stored.Generation > 0 && (old == nil || old.Stored != g.Stored) {
			evaluations = append(evaluations, e.request(later, g, nil))
		}
	}
	if len(evaluations) > 0 {
		e.background.Go(func() {
			for _, evaluation := range evaluations {
				_, _ = evaluation.Wait(later) // Nothing cancels the wait.
			}
			_ = e.doChores(later, e.groups()) // It logs its own failures.
		})
	}
	return nil
}

// Enter puts what the caller did to a stored definition in its group's history. The group need not run.
func (e *Engine) Enter(ctx context.Context, name string, resource cloud.Identity, outcome core.Outcome, detail string) error {
	g := e.groups().byName[name]
	if g == nil {
		g = &group{name: name, local: e.newLocal()}
	}
	entry := core.Entry{ID: e.options.NewID(), At: e.now(), Group: name, Resource: resource, Outcome: outcome, Detail: core.Shorten(detail), By: e.caller.Name}
	_, err := e.commit(ctx, g, nil, func(r *core.Record) ([]core.Entry, error) {
		r.Noted = ""
		return []core.Entry{entry}, nil
	})
	return err
}

// retire ends the deletion of a group that has no members left. Its definition goes last, so that any evaluation can finish what another began.
func (e *Engine) retire(ctx context.Context, g *group, emptied *snapshot, result core.Entry) core.Entry {
	entry := e.newEntry(g, core.Deleted)
	if entry.Detail = "its members are gone"; g.Stored.Ending == members.ReleaseAll {
		entry.Detail = "its members have been released"
	}
	removing, cancel := context.WithTimeout(ctx, choreTimeout)
	defer cancel()
	if err := cloud.Recover(func() error { return g.Resource.RemoveAlarms(removing, emptied.Store) }); err != nil {
		entry.Outcome = core.Deleting
		entry.AddError("removing its alarms: " + cloud.OneLine(err))
	}
	stored, err := e.commitAnnounced(ctx, g, emptied, func(r *core.Record) ([]core.Entry, error) {
		if r.Generation != g.Stored.Generation {
			return nil, core.ErrOutdated
		}
		return r.Retire(emptied.Epoch, entry)
	})
	if err == nil && entry.Error == "" && e.stored != nil { // A rehearsal has no definitions to retire.
		e.announce(g, stored, nil)
		err = e.stored.Retire(ctx, g.name, g.Stored.Generation)
	}
	if err == nil {
		return entry
	}
	if !errors.Is(err, core.ErrOutdated) {
		result.AddError(err.Error())
	}
	return result
}

// A Preview is what would come of a definition that is not in force.
type Preview struct {
	// Observed is what the cloud said, and is nil if it was not asked.
	Observed *core.Observed
	// Holder names another group that has the resource under another spelling, or is empty.
	Holder string
	// Size is nil if it is not known.
	Size *core.Change
	// Leaves says what the group's present resource still has in the cloud, if the definition names another.
	Leaves string
}

// Preview writes nothing. If it may not ask the cloud, or gets no answer, it goes by the size that the record remembers.
func (e *Engine) Preview(ctx context.Context, c *config.Group, ask bool) (Preview, error) {
	g := e.index(&config.Config{Groups: []*config.Group{c}}, &groupSet{}).all[0]
	stored, err := e.load(ctx, g)
	if err != nil {
		return Preview{}, err
	}
	mark, err := e.StoreMark(ctx, false)
	if err != nil {
		return Preview{}, err
	}
	var p Preview
	r := stored.Record
	if r.Store = mark.ID; ask {
		plan := e.planReads()
		reading := plan.add(g, &core.Record{Store: r.Store, Resource: r.Resource, State: r.State.OnlyAlarms(), Memory: r.Memory}, true)
		plan.start(ctx)
		p.Observed = reading.wait()
	}
	same := r.Resource.Key == g.fixed.Resource.Key
	if o := p.Observed; o != nil && o.Err == nil {
		index, err := e.loadIndex(ctx, o.Key(&g.fixed))
		if err != nil {
			return Preview{}, err
		}
		if holder := e.groups().byName[index.Group]; holder != nil && holder.name != g.name && index.Parked == nil {
			p.Holder = holder.name
		}
		same = same || r.Key == o.Key(&g.fixed)
	}
	if !same || !r.Moved.IsZero() {
		p.Leaves, r = r.Unused(g.name).Holds, core.Record{}
	}
	p.Size = core.Foresee(r, &g.fixed, p.Observed, e.now())
	return p, nil
}
