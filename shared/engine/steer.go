package engine

import (
	"cmp"
	"context"

	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/members"
)

// Steer stores a request about one of a group's members, or about its roll, and enters it in the history.
// It calls no cloud: the next evaluation acts on it. The error for one that cannot be met wraps core.ErrBadRequest.
func (e *Engine) Steer(ctx context.Context, name string, q members.Request) (core.Entry, error) {
	g, err := e.group(name)
	if err != nil {
		return core.Entry{}, err
	}
	q.By = cmp.Or(e.caller.Name, q.By)
	entry := e.newEntry(g, core.Steered)
	_, err = e.commitCurrent(ctx, g, func(r *core.Record) ([]core.Entry, error) {
		err := r.Steer(&g.fixed, q, &entry)
		return []core.Entry{entry}, err
	})
	return entry, err
}
