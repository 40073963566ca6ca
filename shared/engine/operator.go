package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/internal/pace"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// ErrBadOverride is wrapped by the error for an override that can never be accepted.
var ErrBadOverride = errors.New("the override is refused")

// Override stores a pin or a pause in place of any other, or lifts it if o is nil.
func (e *Engine) Override(ctx context.Context, name string, o *policy.Override) (core.Entry, error) {
	if o == nil {
		return e.Resume(ctx, name, "")
	}
	stored := *o
	stored.Until, stored.Reason, stored.By = o.Until.Round(0).UTC(), core.Shorten(o.Reason), e.caller.Name
	return e.command(ctx, name, core.Overridden, "", &stored)
}

// Resume lifts any pin or pause, and puts the reason in the history.
func (e *Engine) Resume(ctx context.Context, name, reason string) (core.Entry, error) {
	return e.command(ctx, name, core.Resumed, reason, nil)
}

// TakeOver claims the group's members from whichever store has them.
func (e *Engine) TakeOver(ctx context.Context, name, reason string) (core.Entry, error) {
	return e.command(ctx, name, core.TakenOver, reason, nil)
}

// command stores what an operator asked for. It calls no cloud: the next evaluation acts on it.
func (e *Engine) command(ctx context.Context, name string, outcome core.Outcome, reason string, o *policy.Override) (core.Entry, error) {
	g, err := e.group(name)
	if err != nil {
		return core.Entry{}, err
	}
	entry := e.newEntry(g, outcome)
	entry.Detail, entry.Override, entry.By = core.Shorten(reason), o, e.caller.Name
	if why := whyRefused(entry, &g.Policy); why != "" {
		return core.Entry{}, fmt.Errorf("%w: %s", ErrBadOverride, why)
	}
	_, err = e.commitCurrent(ctx, g, func(r *core.Record) ([]core.Entry, error) {
		if why := r.WhyNot(&g.fixed, o, entry.At); why != "" {
			return nil, fmt.Errorf("%w: %s", ErrBadOverride, why)
		}
		r.Command(&g.fixed, entry)
		return []core.Entry{entry}, nil
	})
	return entry, err
}

func whyRefused(entry core.Entry, g *policy.Group) string {
	switch o := entry.Override; {
	case o == nil:
	case !o.Until.After(entry.At):
		return "it must last for some time"
	case o.Pin == nil:
	case *o.Pin < 0 || *o.Pin > policy.MaxSize:
		return fmt.Sprintf("%d is not a size", *o.Pin)
	case o.Once && (*o.Pin < g.Min || *o.Pin > g.Max):
		return fmt.Sprintf("%d is outside the bounds of group %q, %d to %d; only a pin can be forced beyond them", *o.Pin, g.Name, g.Min, g.Max)
	case !o.Forced && (*o.Pin < g.Min || *o.Pin > g.Max):
		return fmt.Sprintf("%d is outside the bounds of group %q, %d to %d, so it must be forced, with --force", *o.Pin, g.Name, g.Min, g.Max)
	}
	return ""
}

// Status reads the named groups' records, or every group's if none is named. It calls no cloud.
func (e *Engine) Status(ctx context.Context, names ...string) ([]core.Status, error) {
	groups := e.visible()
	if len(names) > 0 {
		groups = make([]*group, len(names))
		for i, name := range names {
			var err error
			if groups[i], err = e.group(name); err != nil {
				return nil, err
			}
		}
	}
	return e.statuses(ctx, groups), nil
}

// StatusOf is Status for groups that need not be in force.
func (e *Engine) StatusOf(ctx context.Context, groups []*config.Group) []core.Status {
	return e.statuses(ctx, e.index(&config.Config{Groups: groups}, &groupSet{}).all)
}

func (e *Engine) statuses(ctx context.Context, groups []*group) []core.Status {
	statuses := make([]core.Status, len(groups))
	pace.Each(len(groups), storeParallelism, func(i int) {
		g := groups[i]
		if holder, stored, err := e.loadCurrent(ctx, g); err != nil {
			statuses[i] = new(core.Record).Status(&g.fixed, false, e.now())
			statuses[i].Error = core.Clip(err.Error())
		} else {
			statuses[i] = stored.Status(&g.fixed, holder.name != g.name, e.now())
		}
	})
	return statuses
}

// Observe reads the group's resource as an evaluation would, and writes nothing.
func (e *Engine) Observe(ctx context.Context, name string) (cloud.Observation, error) {
	g, err := e.group(name)
	if err != nil {
		return cloud.Observation{}, err
	}
	_, stored, err := e.loadCurrent(ctx, g)
	if err != nil {
		return cloud.Observation{}, err
	}
	mark, err := e.StoreMark(ctx, false)
	if err != nil {
		return cloud.Observation{}, err
	}
	view := stored.View(&g.fixed, e.now())
	view.Store = mark.ID
	return g.Resource.Observe(ctx, view)
}
