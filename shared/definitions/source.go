package definitions

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/internal/pace"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

// A Source is a config.Source of the policy file's groups and the store's. It is safe for concurrent use.
type Source struct {
	store store.Store
	// file may be nil, and providers is set, only in a source from ForCommand.
	file      config.Source
	providers []cloud.Provider

	// loading and changing let one call at a time read or write the index, so that the store does no work twice.
	loading, changing *semaphore.Weighted
	snapshot          atomic.Pointer[snapshot]

	mu   sync.Mutex
	view *View
}

// A snapshot is everything that one version of the index points to.
type snapshot struct {
	index
	version     store.Version
	definitions map[string]*Definition
	// policy is nil until a deployment has published its own.
	policy *publication
	// partial is set if something could not be read, so that it is tried again.
	partial bool
}

// ForDeployment returns the source of a process that runs groups, all of them under the policy file's settings.
func ForDeployment(file config.Source, s store.Store) *Source {
	source := &Source{store: s, file: file, loading: semaphore.NewWeighted(1), changing: semaphore.NewWeighted(1)}
	source.snapshot.Store(&snapshot{partial: true})
	return source
}

// ForCommand returns the source of a command that runs no group. It knows the deployment by what that has
// published in the store. The file may be nil; otherwise its groups stand in place of the published ones.
func ForCommand(file config.Source, s store.Store, providers ...cloud.Provider) *Source {
	source := ForDeployment(file, s)
	source.providers = append([]cloud.Provider{}, providers...)
	return source
}

// Current implements config.Source. It has the stored groups as of the last Refresh.
func (s *Source) Current() *config.Config { return s.View().Config }

// Refresh reads the store's groups, which takes one read unless they have changed. After an error the last ones stay.
func (s *Source) Refresh(ctx context.Context) error {
	before := s.snapshot.Load()
	stored, err := load(ctx, s.store, IndexKey)
	if err != nil || s.snapshot.Load().isCurrent(stored) {
		return err
	}
	if err := s.loading.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.loading.Release(1)
	// A change that is made meanwhile deletes what it replaces, so whatever is missing may only be out of date.
	const maxTries = 5
	known := s.snapshot.Load()
	for try := range maxTries {
		// The reading above serves only the snapshot from before it. Any other may be newer.
		if known != before {
			if stored, err = load(ctx, s.store, IndexKey); err != nil {
				return err
			}
		}
		if known.isCurrent(stored) || try > 0 && known.version == stored.Version {
			break
		}
		if known, err = s.fetch(ctx, stored, known); err != nil {
			return err
		}
		if !known.partial {
			break
		}
	}
	s.snapshot.Store(known)
	return nil
}

// isCurrent reports whether the snapshot is whole, and of the index as it is stored.
func (s *snapshot) isCurrent(stored store.Record) bool {
	return !s.partial && s.version == stored.Version
}

// fetch reads whatever the index points to and the old snapshot lacks.
func (s *Source) fetch(ctx context.Context, stored store.Record, old *snapshot) (*snapshot, error) {
	next := &snapshot{version: stored.Version, definitions: map[string]*Definition{}}
	if err := decode(IndexKey, stored, &next.index, &next.Format); err != nil && !errors.Is(err, errMissing) {
		return nil, err
	}
	var lacking []*Definition
	for name, p := range next.Groups {
		d := old.definitions[name]
		if d == nil || d.pointer != p || d.unread != nil {
			d = &Definition{Name: name, pointer: p}
			lacking = append(lacking, d)
		}
		next.definitions[name] = d
	}
	pace.Each(len(lacking), storeParallelism, func(i int) { lacking[i].fetch(ctx, s.store) })
	next.partial = slices.ContainsFunc(lacking, func(d *Definition) bool { return d.unread != nil })
	if next.policy = old.policy; next.Policy == "" {
		next.policy = nil
	} else if old.Policy != next.Policy || old.policy.unread != nil {
		next.policy = readPublication(ctx, s.store, next.Policy)
		next.partial = next.partial || next.policy.unread != nil
	}
	return next, ctx.Err()
}

// fetch fills in a definition that has only its name and its pointer.
func (d *Definition) fetch(ctx context.Context, s store.Store) {
	var stored Definition
	if d.unread = read(ctx, s, bodyPrefix+d.ID, &stored, &stored.Format); d.unread == nil {
		stored.Name, stored.pointer = d.Name, d.pointer
		*d = stored
	}
}
