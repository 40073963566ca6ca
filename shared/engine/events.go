package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/event"
	"github.com/bellows-autoscaler/bellows/shared/internal/pace"
)

// Handle stores the payload's alarms, and then evaluates their groups, or every
// group for a tick. An error means that an alarm was not stored, and that the
// payload should be delivered again. Later failures are in the report: the next
// tick makes up for them.
func (e *Engine) Handle(ctx context.Context, p event.Payload) (Report, error) {
	unread := e.Refresh(ctx)
	deliveries, err := e.accept(ctx, ctx, p)
	if len(p.Alarms) > 0 {
		err = errors.Join(err, unread) // An alarm may be that of a group which could not be read.
	}
	if p.Tick != nil {
		return e.tick(ctx, unread), err
	}
	var report Report
	for _, d := range deliveries {
		if d.evaluation != nil {
			report.Results = append(report.Results, e.await(ctx, d.group, d.evaluation))
		}
	}
	return report, err
}

// Submit is Handle for a server: it returns once the alarms are stored, and
// evaluates in the background.
func (e *Engine) Submit(ctx context.Context, p event.Payload) error {
	var unread error
	if e.stored != nil && e.followed.Load() == nil {
		unread = e.Refresh(ctx)
	}
	_, err := e.accept(ctx, context.WithoutCancel(ctx), p)
	if p.Tick != nil {
		e.ticks.Request(func(bool) Report { return e.Tick(context.Background()) })
	}
	return errors.Join(err, unread)
}

// Evaluate evaluates one group now, as an alarm would.
func (e *Engine) Evaluate(ctx context.Context, name string) (core.Entry, error) {
	g, err := e.group(name)
	if err != nil {
		return core.Entry{}, err
	}
	return e.await(ctx, g, e.request(ctx, g, nil)), nil
}

// A delivery is the part of a payload that concerns one group.
type delivery struct {
	group      *group
	alarms     []event.Alarm
	evaluation *pace.Run[core.Entry]
}

// accept stores each group's alarms in a write of its own, before any cloud call.
// Unless a tick is to follow, it starts each group's evaluation, under later, as
// soon as that group's write is done.
func (e *Engine) accept(ctx, later context.Context, p event.Payload) ([]*delivery, error) {
	deliveries, arrival := e.route(ctx, p), e.now()
	errs := make([]error, len(deliveries))
	pace.Each(len(deliveries), storeParallelism, func(i int) {
		d := deliveries[i]
		var stored *snapshot
		var err error
		if len(d.alarms) > 0 {
			stored, err = e.commitCurrent(ctx, d.group, func(r *core.Record) ([]core.Entry, error) {
				return nil, r.StoreAlarms(d.alarms, arrival)
			})
		}
		if err != nil {
			errs[i] = fmt.Errorf("storing an alarm of group %q: %w", d.group.name, err)
		} else if p.Tick == nil {
			d.evaluation = e.request(later, d.group, stored)
		}
	})
	return deliveries, errors.Join(errs...)
}

// route divides a payload among the groups that name its alarms.
func (e *Engine) route(ctx context.Context, p event.Payload) []*delivery {
	for _, why := range p.Ignored {
		e.options.Log.InfoContext(ctx, "ignored", "why", why)
	}
	var deliveries []*delivery
	set, byGroup := e.groups(), map[*group]*delivery{}
	for _, a := range p.Alarms {
		if len(set.byAlarm[a.Name]) == 0 {
			e.options.Log.InfoContext(ctx, "ignored", "why", "no group names this alarm", "alarm", a.Name)
		}
		for _, g := range set.byAlarm[a.Name] {
			if byGroup[g] == nil {
				byGroup[g] = &delivery{group: g}
				deliveries = append(deliveries, byGroup[g])
			}
			if slices.Contains(g.fixed.Alarms, a.Name) {
				byGroup[g].alarms = append(byGroup[g].alarms, a)
			}
		}
	}
	return deliveries
}

// request asks for an evaluation that begins after this call. The record that the caller has just written saves a load.
func (e *Engine) request(caller context.Context, g *group, stored *snapshot) *pace.Run[core.Entry] {
	e = e.As(Caller{}) // It is the deployment's whoever asks: one evaluation may serve several callers.
	return g.evaluations.Request(func(shared bool) core.Entry {
		current, err := e.group(g.name)
		if err != nil {
			return e.newEntry(g, core.Superseded)
		}
		if shared {
			stored = nil // Requests need not arrive in the order of their writes.
		}
		// The caller's deadline holds, but its hanging up must not abandon the others.
		ctx, cancel := pace.Detach(caller)
		defer cancel()
		result, err := e.evaluate(ctx, current, stored, nil)
		return e.publish(ctx, current, result, err)
	})
}

func (e *Engine) await(ctx context.Context, g *group, evaluation *pace.Run[core.Entry]) core.Entry {
	result, err := evaluation.Wait(ctx)
	if err != nil {
		return e.failure(g, err)
	}
	return result
}
