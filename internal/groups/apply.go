package groups

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/bellows-autoscaler/bellows/shared/config"
)

// parallelChecks bounds the groups whose clouds are asked at once.
const parallelChecks = 8

// Applied is what came of one group of a file, or would.
type Applied struct {
	Name string `json:"name"`
	// New says that the store did not have the group.
	New bool `json:"new"`
	Result
}

// Apply puts each definition, with the options of the given change. It stores none unless all pass a dry run,
// and each only at the revision which that showed. Beside an error it returns those that were stored.
func Apply(ctx context.Context, s Service, definitions []config.Definition, options Change) ([]Applied, error) {
	all, errs := make([]Applied, len(definitions)), make([]error, len(definitions))
	var checks errgroup.Group
	checks.SetLimit(parallelChecks)
	for i, d := range definitions {
		checks.Go(func() error {
			c := options
			c.Name, c.Definition, c.DryRun = d.Name, d.JSON, true
			result, err := s.Put(ctx, c)
			all[i], errs[i] = Applied{Name: d.Name, New: result.Group == nil, Result: result}, named(d.Name, err)
			return nil
		})
	}
	_ = checks.Wait() // The errors are in errs.
	if err := errors.Join(errs...); err != nil {
		return []Applied{}, err
	}
	if options.DryRun {
		return all, nil
	}
	for i, d := range definitions {
		c := options
		// Only the cloud can say that a changed resource is the same one under another spelling, so it is asked again.
		if c.Name, c.Definition, c.SkipCheck = d.Name, d.JSON, options.SkipCheck || all[i].New; !all[i].New {
			c.Revision = all[i].Group.Revision
		}
		result, err := s.Put(ctx, c)
		if err != nil {
			return all[:i], named(d.Name, err)
		}
		all[i].Group = result.Group
	}
	return all, nil
}

func named(group string, err error) error {
	if err == nil || strings.HasPrefix(err.Error(), group+":") {
		return err
	}
	return fmt.Errorf("%s: %w", group, err)
}
