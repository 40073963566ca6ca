package admin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bellows-autoscaler/bellows/internal/groups"
)

// AwaitDeletion returns nil once the group is gone. A store or a server that is away for a while is waited for.
func AwaitDeletion(ctx context.Context, s groups.Service, g *groups.Group, wait time.Duration) (*groups.Group, error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for why := g.Progress.Waiting; ; {
		select {
		case <-ctx.Done():
			return g, fmt.Errorf("group %q is not gone yet, and its deletion goes on: %s", g.Name, why)
		case <-time.After(time.Second):
		}
		switch now, err := s.Get(ctx, g.Name); {
		case errors.Is(err, groups.ErrNotFound):
			return nil, nil
		case err == nil && now.Deleting == "":
			return &now, fmt.Errorf("the deletion of group %q was called off by %s", g.Name, now.ChangedBy)
		case err == nil:
			why = now.Progress.Waiting
		case ctx.Err() == nil:
			why = err.Error()
		}
	}
}
