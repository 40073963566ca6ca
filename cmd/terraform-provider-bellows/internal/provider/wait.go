package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/bellows-autoscaler/bellows/internal/groups"
	"github.com/bellows-autoscaler/bellows/shared/members"
)

const (
	pollInterval = time.Second
	// publishLag is how long a deployment that the same apply has changed may go on refusing what it now allows.
	publishLag = 90 * time.Second
	// stuckLimit is how long a refusal must stand to be final. A function's new grant takes a tick or two to work.
	stuckLimit = 3 * time.Minute
)

// retryWrite repeats a write while its error may be temporary: the same apply may have started or changed the deployment.
func (d *deployment) retryWrite(ctx context.Context, limit time.Duration, write func(groups.Service) (groups.Result, error)) (groups.Result, error) {
	service, err := d.connect(ctx)
	if err != nil {
		return groups.Result{}, err
	}
	for began := time.Now(); ; {
		result, err := write(service)
		if err == nil || time.Since(began) >= min(limit, d.retryLimit(err)) || pause(ctx, err.Error()) != nil {
			return result, err
		}
	}
}

// retryLimit returns how long to try again after an error that may go away by itself.
func (d *deployment) retryLimit(err error) time.Duration {
	_, unreachable := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, groups.ErrConflict), errors.Is(err, groups.ErrInFile), errors.Is(err, groups.ErrForbidden) && d.store != "":
		return publishLag
	case d.store == "" && (unreachable || errors.Is(err, io.EOF)):
		return defaultProgressTimeout
	}
	return 0
}

// await polls until the group is ready, or is gone, which is groups.ErrNotFound. It returns the group as it was last seen.
// It outlasts a deployment that cannot be reached for a while.
func (d *deployment) await(ctx context.Context, g groups.Group, rec record, limit time.Duration) (groups.Group, error) {
	w := progressTracker{limit: limit, progressed: time.Now(), unstuck: time.Now()}
	deleting, waiting := g.Deleting != "", g.Progress.Waiting
	for deleting || !g.Progress.Done {
		if deleting && g.Deleting == "" {
			return g, fmt.Errorf("%s has called the deletion off", g.ChangedBy)
		}
		if reason := w.update(g, time.Now()); reason != "" {
			return g, fmt.Errorf("%s: %s", reason, waiting)
		}
		if pause(ctx, waiting) != nil {
			return g, fmt.Errorf("interrupted, and Bellows carries on: %s", waiting)
		}
		switch next, err := d.find(ctx, g.Name, rec); {
		case err == nil:
			g, waiting = next, next.Progress.Waiting
		case errors.Is(err, groups.ErrNotFound), errors.Is(err, errOtherStore):
			return g, err
		default:
			waiting = err.Error()
		}
	}
	return g, nil
}

// A progressTracker decides whether a group is still worth waiting for.
type progressTracker struct {
	limit                          time.Duration
	progressed, unstuck, evaluated time.Time
	// most is the most work that was ever left, and least the least since then. Only a new least
	// is progress, since the count goes up and down while servers fail and are tried again.
	most, least int
}

// update takes in the group as it is now, and returns why to give up, or "".
func (w *progressTracker) update(g groups.Group, now time.Time) string {
	left, roll := g.Progress.Left, cmp.Or(g.Status.Roll, &members.Roll{})
	if left > w.most {
		w.most, w.least = left, left
	}
	// A canary that serves has only its time to wait out.
	if left < w.least || roll.State == members.RollCanary && roll.Updated > 0 && g.Status.Evaluated.After(w.evaluated) {
		w.progressed = now
	}
	if w.least, w.evaluated = min(w.least, left), g.Status.Evaluated; !g.Progress.Stuck {
		w.unstuck = now
	}
	switch {
	case g.Progress.Stuck && roll.Failure != "" && g.Deleting == "":
		return "its roll has failed"
	case now.Sub(w.unstuck) >= stuckLimit:
		return "it cannot go on"
	case now.Sub(w.progressed) >= w.limit:
		return "no progress for " + w.limit.String()
	}
	return ""
}

func pause(ctx context.Context, reason string) error {
	tflog.Info(ctx, "waiting for Bellows", map[string]any{"reason": reason})
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pollInterval):
		return nil
	}
}
