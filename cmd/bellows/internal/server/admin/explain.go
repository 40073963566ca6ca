package admin

import (
	"context"
	"errors"
	"fmt"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

// An Explanation is an entry, with what else says why the group had its size.
type Explanation struct {
	core.Entry
	Why string `json:"why"`
	// LastChange is the latest change of size, beside a latest evaluation that made none.
	LastChange *core.Entry `json:"last_change,omitempty"`
	// Notes say what has happened since the latest evaluation.
	Notes []string `json:"notes,omitempty"`
}

// Explain returns the entry with the given ID or, if that is empty, the group's latest evaluation.
func Explain(ctx context.Context, c Console, group, id string) (Explanation, error) {
	groups, err := c.Status(ctx, []string{group}, 0)
	if err != nil {
		return Explanation{}, err
	}
	g := groups[0]
	switch {
	case id != "":
		return explainEntry(ctx, c, g, id)
	case g.Unreadable():
		return Explanation{}, errors.New(g.Error)
	case g.Latest == nil:
		return Explanation{}, fmt.Errorf("group %q has no decision to explain: %s", group, g.WhyUnevaluated())
	}
	x := Explanation{Entry: *g.Latest, Why: view.HistoryLine(*g.Latest, group)}
	if g.Health == Stale {
		x.Notes = append(x.Notes, "The group was "+g.WhyUnevaluated()+".")
	}
	if o := g.Override; g.Effect == Waiting && o.Once {
		x.Notes = append(x.Notes, "A resize to "+o.Sizes()+" waits for the next tick.")
	} else if g.Effect == Waiting {
		x.Notes = append(x.Notes, "A pin "+view.PinnedAt(*o)+" waits for the next tick.")
	}
	if g.Shadow != nil {
		x.Notes = append(x.Notes, "In shadow mode: "+view.Shadow(*g.Shadow)+".")
	}
	if !changesSize(x.Entry) {
		if x.LastChange, err = find(ctx, c, group, changesSize); x.LastChange != nil {
			x.LastChange.Inputs = nil
		}
	}
	return x, err
}

func explainEntry(ctx context.Context, c Console, g Group, id string) (Explanation, error) {
	entry, err := find(ctx, c, g.Group, func(e core.Entry) bool { return e.ID == id })
	if entry == nil && g.Latest != nil && g.Latest.ID == id {
		entry = g.Latest
	}
	switch {
	case err != nil:
		return Explanation{}, err
	case entry == nil:
		return Explanation{}, fmt.Errorf("the history of group %q has no entry %q; it leaves out most evaluations that change nothing, and those past history.keep", g.Group, id)
	}
	return Explanation{Entry: *entry, Why: view.HistoryLine(*entry, g.Group)}, nil
}

func changesSize(e core.Entry) bool { return e.Outcome == core.Resized || e.Change != nil }

// find returns the newest entry that matches, or nil.
func find(ctx context.Context, c Console, group string, match func(core.Entry) bool) (*core.Entry, error) {
	for e, err := range Entries(ctx, c, group, store.Range{}) {
		if err != nil {
			return nil, err
		}
		if match(e) {
			return &e, nil
		}
	}
	return nil, nil
}
