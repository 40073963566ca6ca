// Package admin is what an operator can ask of Bellows: directly of a store, or through a server's admin routes.
package admin

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/replay"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/engine"
	"github.com/bellows-autoscaler/bellows/shared/policy"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

// A Console answers the same way whether it is Local or a Client.
type Console interface {
	// Status reports the named groups, or all. A staleAfter of zero is the console's default.
	Status(ctx context.Context, names []string, staleAfter time.Duration) ([]Group, error)
	// History returns entries newest first. Entries takes a long range in pages.
	History(ctx context.Context, group string, r store.Range) ([]core.Entry, error)
	// Sizes returns what the entries say of the size, newest first.
	Sizes(ctx context.Context, group string, r store.Range) ([]core.Point, error)
	// Replay decides the entries again under the console's own policy.
	Replay(ctx context.Context, group string, r store.Range) (replay.Report, error)
	// Unused returns the records that no group uses any longer.
	Unused(ctx context.Context) ([]core.Unused, error)
	// Override stores a pin, a pause or a resize, lifts one, or stores a take-over.
	Override(ctx context.Context, verb Verb, r Request) (Receipt, error)
	// Members lists those of a group whose resource is a set of members.
	Members(ctx context.Context, group string) (MemberList, error)
	// Steer stores a request about one of them, or about their roll.
	Steer(ctx context.Context, s Steering, r SteerRequest) (Receipt, error)
}

// A Verb is an operator's instruction to a group.
type Verb string

// The verbs.
const (
	Pin    Verb = "pin"
	Pause  Verb = "pause"
	Resume Verb = "resume"
	// Resize sets a size from which the policy goes on.
	Resize Verb = "resize"
	// TakeOver claims the members that another store has.
	TakeOver Verb = "take-over"
)

// A Request is a verb's arguments.
type Request struct {
	Group string `json:"group"`
	Size  *int   `json:"size,omitempty"`
	// Side makes a pin hold only that side.
	Side policy.Comparison `json:"side,omitempty"`
	// For is a duration as the policy file writes it. The clock is that of whoever stores the override.
	For    string `json:"for,omitempty"`
	Reason string `json:"reason,omitempty"`
	Force  bool   `json:"force,omitempty"`
}

// A Receipt says what was stored, and whether the group has followed it yet.
type Receipt struct {
	Effect Effect `json:"effect"`
	Detail string `json:"detail"`
	// Warning says why nothing may be there to act on it.
	Warning string `json:"warning,omitempty"`
	// Entry is nil if there was nothing to resume.
	Entry *core.Entry `json:"entry,omitempty"`
	// Replaced is the override that was in force before.
	Replaced *policy.Override `json:"replaced,omitempty"`
	// Evaluation is the one that a server runs at once.
	Evaluation *core.Entry `json:"evaluation,omitempty"`
}

// ErrBadRequest is wrapped by the error for a request that can never succeed.
var ErrBadRequest = errors.New("the request is not valid")

// A Local is a Console on an engine in this process.
type Local struct {
	Engine *engine.Engine
	Now    func() time.Time
	// StaleAfter defaults to DefaultStaleAfter.
	StaleAfter time.Duration
	// Evaluates is set for a server, which acts on an override at once. A command
	// line must not: its policy file and its credentials need not be the deployed ones.
	Evaluates bool
}

// Status implements Console.
func (l Local) Status(ctx context.Context, names []string, staleAfter time.Duration) ([]Group, error) {
	statuses, err := l.Engine.Status(ctx, names...)
	if err != nil {
		return nil, err
	}
	now, groups := l.Now(), make([]Group, len(statuses))
	for i, s := range statuses {
		s.Error = cmp.Or(l.Engine.Unstored(s.Group), s.Error)
		groups[i] = newGroup(s, now, cmp.Or(staleAfter, l.StaleAfter, DefaultStaleAfter))
	}
	return groups, nil
}

// Unused implements Console.
func (l Local) Unused(ctx context.Context) ([]core.Unused, error) { return l.Engine.Unused(ctx) }

// History implements Console.
func (l Local) History(ctx context.Context, group string, r store.Range) ([]core.Entry, error) {
	return l.Engine.History(ctx, group, r)
}

// Sizes implements Console.
func (l Local) Sizes(ctx context.Context, group string, r store.Range) ([]core.Point, error) {
	const maxPoints = 50_000
	r.Limit = min(cmp.Or(r.Limit, maxPoints), maxPoints)
	return l.Engine.Sizes(ctx, group, r)
}

// Replay implements Console.
func (l Local) Replay(ctx context.Context, group string, r store.Range) (replay.Report, error) {
	if _, err := l.Engine.Status(ctx, group); err != nil {
		return replay.Report{}, err
	}
	g := l.Engine.Config().Group(group)
	if g == nil { // A reload has just removed it.
		return replay.Report{}, engine.ErrUnknownGroup
	}
	return replay.Run(g, Entries(ctx, l, group, r))
}
