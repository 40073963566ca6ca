package engine

import (
	"context"

	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/members"
)

// call sends the hooks' calls that have just been committed, and stores each answer for a later plan. They run beside
// the evaluations, so a hook that hangs holds up nothing else. A plan repeats any call whose answer does not come.
func (e *Engine) call(ctx context.Context, g *group, calls []members.Call) {
	for _, call := range calls {
		if _, underWay := g.calling.LoadOrStore(call.ID, true); underWay {
			continue
		}
		e.background.Go(func() {
			defer g.calling.Delete(call.ID)
			ctx := context.WithoutCancel(ctx)
			failure := cloud.OneLine(cloud.Recover(func() error { return g.Resource.Call(ctx, call) }))
			_, err := e.commitCurrent(ctx, g, func(r *core.Record) ([]core.Entry, error) {
				return nil, r.Answered(members.Answer{Call: call.ID, Failure: failure})
			})
			if err != nil {
				e.options.Log.WarnContext(ctx, "a hook's answer was not recorded, so it will be called again", "group", g.name, "error", core.Clip(err.Error()))
			}
		})
	}
}
