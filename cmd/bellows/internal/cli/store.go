package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/bellows-autoscaler/bellows/internal/builtin"
	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/definitions"
	"github.com/bellows-autoscaler/bellows/shared/engine"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

const defaultStore = "sqlite:bellows.db"

// namedStore is empty if the default applies.
func (a *app) namedStore() string { return cmp.Or(a.storeURL, os.Getenv("BELLOWS_STORE")) }

func (a *app) storeAddress() string { return cmp.Or(a.namedStore(), defaultStore) }

func (a *app) openStore(ctx context.Context, need builtin.Access) (store.Store, error) {
	s, err := builtin.OpenStore(ctx, a.storeAddress(), need)
	if errors.Is(err, builtin.ErrNoScheme) || errors.Is(err, builtin.ErrNoPath) {
		return nil, usageError{err}
	}
	return s, err
}

// optionalConfig returns nil if no policy file was named, and none lies in the default place.
func (a *app) optionalConfig() (*config.Config, error) {
	if !a.hasPolicyFile() {
		return nil, nil
	}
	return a.loadConfig()
}

// readGroups returns the groups for a command that does not run them: the policy file's, which may be nil, or else
// those that the deployment has published, and the store's. With a file it returns a source beside any error.
func (a *app) readGroups(ctx context.Context, file *config.Config, s store.Store) (*definitions.Source, error) {
	if file != nil {
		source := definitions.ForCommand(file, s, a.providers...)
		return source, cmp.Or(source.Refresh(ctx), source.View().Err)
	}
	source := definitions.ForCommand(nil, s, a.providers...)
	if err := cmp.Or(source.Refresh(ctx), source.View().Err); err != nil {
		return nil, err
	}
	if source.IsBlank() {
		return nil, noPolicyFile(a.policyPath())
	}
	return source, nil
}

func noPolicyFile(path string) error {
	return fmt.Errorf("there is no policy file at %s; name one with --config or BELLOWS_CONFIG", path)
}

// deployment returns the policy and the store of a command that runs groups. Without a policy file it runs
// only the store's, unless the store is that of a deployment which has one. The store is then opened with the given access.
// With a file the store is created, unless the access is Reads; the policy is then returned even beside store.ErrAbsent.
func (a *app) deployment(ctx context.Context, withoutFile builtin.Access) (*config.Config, store.Store, error) {
	if a.hasPolicyFile() {
		cfg, err := a.loadConfig()
		if err != nil {
			return nil, nil, err
		}
		need := builtin.Creates
		if withoutFile == builtin.Reads {
			need = builtin.Reads
		}
		s, err := a.openStore(ctx, need)
		return cfg, s, err
	}
	cfg, err := config.Parse(a.policyPath(), []byte("{}"), a.providers...)
	if err != nil {
		return nil, nil, err
	}
	s, err := a.openStore(ctx, withoutFile)
	if errors.Is(err, store.ErrAbsent) {
		return nil, nil, noPolicyFile(a.policyPath())
	} else if err != nil {
		return nil, nil, err
	}
	source := definitions.ForDeployment(cfg, s)
	mark, err := engine.New(source, s, engine.Options{}).StoreMark(ctx, false)
	// A store that has run groups, and says nothing of them, was last used by a release that published no policy.
	if err = cmp.Or(err, source.Refresh(ctx)); err == nil && (source.HasPolicyFile() || source.IsBlank() && mark.ID != "") {
		err = fmt.Errorf("this store's deployment has a policy file, and %w", noPolicyFile(a.policyPath()))
	}
	if err != nil {
		return nil, nil, errors.Join(err, s.Close())
	}
	return cfg, s, nil
}
