package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// evaluationWait is how long a receipt waits for its evaluation, which goes on afterwards.
const evaluationWait = 15 * time.Second

// resizeLife is how long a resize waits for a tick, or is tried for. The rules wait meanwhile.
const resizeLife = 15 * time.Minute

// triedAgain begins the detail of a Blocked receipt.
const triedAgain = "it is stored and will be tried again, but "

// Override implements Console.
func (l Local) Override(ctx context.Context, verb Verb, r Request) (Receipt, error) {
	o, err := r.override(verb, l.Now())
	if err != nil {
		return Receipt{}, fmt.Errorf("%w: %w", ErrBadRequest, err)
	}
	before, err := l.one(ctx, r.Group)
	if err != nil {
		return Receipt{}, err
	}
	var entry core.Entry
	switch {
	case verb == TakeOver:
		return l.takeOver(ctx, before, r.Reason)
	case verb == Resume && before.Override == nil:
		return Receipt{Effect: Applied, Detail: "there was no pin or pause to lift", Warning: before.WhyUnevaluated()}, nil
	case verb == Resume:
		entry, err = l.Engine.Resume(ctx, r.Group, r.Reason)
	default:
		entry, err = l.Engine.Override(ctx, r.Group, o)
	}
	if err != nil {
		return Receipt{}, err
	}

	receipt := Receipt{Entry: &entry, Replaced: before.Override, Evaluation: l.evaluate(ctx, r.Group)}
	after, err := l.one(ctx, r.Group)
	if err != nil {
		after = before // The override is stored, so the caller must not be told that it failed.
	}
	after.Override = entry.Override
	receipt.describe(after)
	return receipt, nil
}

// one returns a single group's status. It fails if the group's record cannot be read.
func (l Local) one(ctx context.Context, name string) (Group, error) {
	groups, err := l.Status(ctx, []string{name}, 0)
	if err != nil {
		return Group{}, err
	}
	if g := groups[0]; g.Unreadable() {
		return Group{}, errors.New(g.Error)
	}
	return groups[0], nil
}

// evaluate returns nil if this console does not evaluate, or the evaluation takes too long.
func (l Local) evaluate(ctx context.Context, name string) *core.Entry {
	if !l.Evaluates {
		return nil
	}
	// A deadline would cut the evaluation short. Cancelling only ends the wait.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(evaluationWait, cancel).Stop()
	result, err := l.Engine.Evaluate(ctx, name)
	if err != nil || ctx.Err() != nil {
		return nil
	}
	return &result
}

// override returns nil for a verb that sets none.
func (r Request) override(verb Verb, now time.Time) (*policy.Override, error) {
	lasts, sized := verb == Pin || verb == Pause, verb == Pin || verb == Resize
	switch {
	case sized && r.Size == nil:
		return nil, fmt.Errorf(`a %s needs "size"`, verb)
	case !sized && r.Size != nil:
		return nil, errors.New(`only a pin and a resize take "size"`)
	case verb != Pin && (r.Force || r.Side != ""):
		return nil, errors.New(`only a pin takes "force" and "side"`)
	case !slices.Contains([]policy.Comparison{"", policy.AtLeast, policy.AtMost}, r.Side):
		return nil, errors.New(`"side" must be "at_least" or "at_most"`)
	case !lasts && r.For != "":
		return nil, fmt.Errorf(`%s does not take "for"`, verb)
	case verb == Resize:
		return &policy.Override{Pin: r.Size, Once: true, Until: now.Add(resizeLife), Reason: r.Reason}, nil
	case !lasts:
		return nil, nil
	case r.For == "":
		return nil, errors.New(`an override always expires, so it needs "for", such as "2h"`)
	}
	length, err := field.ParseDuration(r.For)
	return &policy.Override{Pin: r.Size, Side: r.Side, Forced: r.Force, Until: now.Add(length), Reason: r.Reason}, err
}

// describe says what has come of the receipt's entry, given the group as it now is.
func (r *Receipt) describe(g Group) {
	r.Effect, r.Warning = Waiting, g.WhyUnevaluated()
	decided := r.Evaluation != nil && r.Evaluation.Decision != nil
	if g.Override != nil {
		r.Effect = g.effect()
	} else if decided {
		r.Effect = Applied
	}
	if r.Effect == Blocked && r.Evaluation == nil {
		// That was an earlier evaluation's failure. This pin has not been tried.
		r.Effect, r.Warning = Waiting, cmp.Or(r.Warning, "at the last evaluation, "+g.obstacle())
	}

	if r.Effect == Applied && r.Evaluation != nil && r.Evaluation.Error != "" {
		r.Warning = "the evaluation had an error: " + r.Evaluation.Error
	}

	switch {
	case r.Effect == Shadowed:
		r.Detail = "the group is in shadow mode, so Bellows resizes nothing either way"
	case r.Effect == Blocked:
		r.Detail = triedAgain + g.obstacle()
	case r.Effect == Waiting && r.Evaluation != nil:
		r.Detail = "it waits for the next tick, because " + cmp.Or(r.Evaluation.Detail, r.Evaluation.Error, "the cloud has not answered")
	case r.Effect == Waiting:
		r.Detail = g.nextTick()
	case g.Override == nil:
		r.Detail = "the policy decides again"
	case g.Override.Pin != nil && g.Override.Nearest(*g.Size) != *g.Size:
		r.Detail = fmt.Sprintf("the size is %d, the nearest that the resource and its bounds allow", *g.Size)
	case g.Override.Pin != nil:
		r.Detail = fmt.Sprintf("the size is %d, with %d running", *g.Size, *g.Running)
	case g.Ordered != nil:
		r.Detail = fmt.Sprintf("no new order will be sent, but one for %d is already under way", *g.Ordered)
	default:
		r.Detail = "nothing will be resized or healed"
	}
}

// nextTick is the detail of a receipt that no evaluation has followed.
func (g Group) nextTick() string {
	if g.Age == nil {
		return "it waits for the first tick"
	}
	return "it waits for the next tick; the last was " + g.Ago()
}

// observeWait bounds the read that confirms a take-over.
const observeWait = 15 * time.Second

// takeOver stores the request. A server also evaluates the group, and then looks at what the members carry.
func (l Local) takeOver(ctx context.Context, g Group, reason string) (Receipt, error) {
	entry, err := l.Engine.TakeOver(ctx, g.Group, reason)
	if err != nil {
		return Receipt{}, err
	}
	r := Receipt{Entry: &entry, Effect: Waiting, Evaluation: l.evaluate(ctx, g.Group)}
	if r.Evaluation == nil {
		r.Detail, r.Warning = g.nextTick(), g.WhyUnevaluated()
	} else {
		r.Effect, r.Detail = l.confirm(ctx, g.Group, r.Evaluation.Error)
	}
	switch {
	case r.Effect == Applied:
	case g.shadowed():
		r.Effect, r.Detail = Shadowed, "the group is in shadow mode, so Bellows claims no member"
	case r.Effect == Waiting && g.Override != nil && g.Override.Pin == nil:
		r.Detail = "it waits for the group's pause to end"
	}
	return r, nil
}

// confirm says what came of a take-over, given the error of the evaluation that followed it.
func (l Local) confirm(ctx context.Context, group, failure string) (Effect, string) {
	ctx, cancel := context.WithTimeout(ctx, observeWait)
	defer cancel()
	switch o, err := l.Engine.Observe(ctx, group); {
	case err == nil && o.Foreign == "":
		return Applied, "no member belongs to another store"
	case failure != "":
		return Blocked, triedAgain + failure
	case err != nil:
		return Waiting, "the members could not be listed again, so the next tick must confirm it"
	}
	return Waiting, "some members still belong to another store, and the next tick goes on claiming them"
}

// TakeOverAll takes over each group. It goes on past a group that fails, so that one damaged record does not hold up a recovery.
func TakeOverAll(ctx context.Context, c Console, groups []Group, reason string) ([]Receipt, error) {
	receipts := []Receipt{}
	var errs []error
	for _, g := range groups {
		if r, err := c.Override(ctx, TakeOver, Request{Group: g.Group, Reason: reason}); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", g.Group, err))
		} else {
			receipts = append(receipts, r)
		}
	}
	return receipts, errors.Join(errs...)
}
