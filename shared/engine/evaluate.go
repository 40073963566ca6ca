package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/event"
	"github.com/bellows-autoscaler/bellows/shared/internal/notify"
)

// maxObservations bounds those of one evaluation. Each retry means that another process has just resized the group.
const maxObservations = 3

// evaluate is the order of things: load, observe, step, commit, and only then resize.
// A caller that has already loaded the record, or begun the reads, passes them.
func (e *Engine) evaluate(ctx context.Context, g *group, stored *snapshot, reading *reads) (core.Entry, error) {
	var err error
	if stored == nil {
		if stored, err = e.load(ctx, g); err != nil {
			return core.Entry{}, err
		}
	}

	var effects *core.Effects
	for range maxObservations {
		var observed *core.Observed
		if stored, observed, err = e.observe(ctx, g, stored, reading); err != nil {
			return core.Entry{}, err
		}
		stored, err = e.commitAnnounced(ctx, g, stored, func(r *core.Record) ([]core.Entry, error) {
			if err := e.restoreModels(ctx, g, r); err != nil {
				return nil, err
			}
			next, stepped, err := core.Step(r, core.Inputs{Group: g.definition(), Now: e.now(), ID: e.options.NewID(), Observed: observed})
			if err != nil {
				return nil, err
			}
			*r, effects = *next, stepped
			return effects.Entries, nil
		})
		if reading = nil; !errors.Is(err, core.ErrOutdated) {
			break
		}
	}
	if err != nil {
		return core.Entry{}, err
	}
	g.noteEvaluated()

	e.call(ctx, g, effects.Calls)
	if effects.Order != nil {
		stored, effects.Result, effects.Entries = e.resize(ctx, g, stored, effects)
	}
	e.announce(g, stored, effects.Entries)
	if effects.Emptied {
		effects.Result = e.retire(ctx, g, stored, effects.Result)
	}
	if effects.Prune {
		e.prune(ctx, g, &stored.Record)
	}
	return effects.Result, nil
}

// resize is the one place that writes to a cloud. It sends the order that this process has just
// committed, and stores the reply. It returns the record, the evaluation's result and its entries in the history.
func (e *Engine) resize(ctx context.Context, g *group, committed *snapshot, placed *core.Effects) (*snapshot, core.Entry, []core.Entry) {
	order := *placed.Order
	order.Now, order.FirstTry = e.now(), true
	// The last third of the lease is kept clear, for slow requests and unequal clocks.
	sending, cancel := context.WithTimeout(ctx, committed.Pending.Lease.Sub(order.Now)-core.Lease/3)
	defer cancel()
	var reply core.Reply
	reply.Err = cloud.Recover(func() (err error) {
		if sending.Err() != nil {
			return cloud.Defer(errors.New("no time was left to send the order"))
		}
		reply.Memory, err = g.Resource.Resize(sending, order)
		return err
	})
	reply.At = e.now()

	// The cloud has acted, so the record must hear of it even if the caller has gone.
	result, entries := placed.ResultOf(reply), placed.Entries
	var entered []core.Entry
	replied, err := e.commitAnnounced(context.WithoutCancel(ctx), g, committed, func(r *core.Record) (_ []core.Entry, err error) {
		entered, err = r.Replied(placed, reply)
		return entered, err
	})
	if err != nil {
		result.AddError("the cloud's reply was not recorded: " + err.Error())
		return committed, result, entries
	}
	if len(entered) > 0 {
		entries = append(slices.DeleteFunc(entries, func(e core.Entry) bool { return e.ID == result.ID }), entered...)
	}
	return replied, result, entries
}

// A Report holds the results of handling a payload or a tick.
type Report struct {
	Results []core.Entry
	// Chores is what went wrong with the policy's chores, such as keeping Aodh alarms.
	Chores error
}

// Err joins the errors of every group and chore.
func (r Report) Err() error {
	errs := []error{r.Chores}
	for _, result := range r.Results {
		if result.Error != "" {
			errs = append(errs, fmt.Errorf("%s: %s", result.Group, result.Error))
		}
	}
	return errors.Join(errs...)
}

// publish logs an evaluation's result, or the error that left it without one.
// With slog's JSON handler the line is a structured CloudEvent.
func (e *Engine) publish(ctx context.Context, g *group, result core.Entry, err error) core.Entry {
	switch {
	case errors.Is(err, core.ErrSuperseded):
		result = e.newEntry(g, core.Superseded)
		result.Detail = err.Error()
	case errors.Is(err, core.ErrLive):
		result = e.failure(g, err)
		result.Outcome = core.Superseded
	case errors.Is(err, core.ErrOutdated):
		result = e.newEntry(g, core.Waiting)
		result.Detail = "another process is resizing the group"
	case err != nil:
		result = e.failure(g, err)
	}
	if err != nil && result.Outcome == core.Failed {
		e.announceUnstored(g, result)
	} else {
		e.outage.noteStored(g)
	}
	result = result.WithoutInputs()

	level := slog.LevelInfo
	if result.Error != "" {
		level = slog.LevelError
	} else if result.Degraded != "" {
		level = slog.LevelWarn
	}
	e.options.Log.LogAttrs(ctx, level, string(result.Outcome),
		slog.String("specversion", "1.0"),
		slog.String("type", event.DecisionType),
		slog.String("source", notify.Source),
		slog.String("id", result.ID),
		slog.String("subject", result.Group),
		slog.Any("data", result),
	)
	if e.options.OnResult != nil {
		e.options.OnResult(result)
	}
	return result
}

func (e *Engine) failure(g *group, err error) core.Entry {
	result := e.newEntry(g, core.Failed)
	result.AddError(err.Error())
	return result
}
