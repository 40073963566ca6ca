package definitions

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/config"
)

// A View is the policy file and the store's groups, put together. Nothing in it is ever changed.
type View struct {
	// Config has the file's groups, and then the store's in the order of their names.
	Config *config.Config
	// Settings is the policy under which the stored groups are loaded.
	Settings *config.Config
	Stored   map[string]*Stored
	// Err is set if a source from ForCommand cannot tell what the deployment's policy is.
	Err error

	snapshot *snapshot
	file     *config.Config
	// running holds the file's groups that were not refused.
	running map[string]fileGroup
	digest  func() string
}

// A Stored is a definition, with what has come of it.
type Stored struct {
	*Definition
	// Loaded is what the definition gives. It has a Fault if that cannot run.
	Loaded *config.Group
	// Standby is set if the policy file has a group of the same name and resource, which runs in its place.
	Standby bool
	// Displaced says why it does not run, if the policy file had its name or its resource first.
	Displaced error
}

// View returns the groups as of the last Refresh. It does no I/O, and returns the same pointer until they change.
func (s *Source) View() *View {
	s.mu.Lock()
	defer s.mu.Unlock()
	var file *config.Config
	if s.file != nil {
		file = s.file.Current()
	}
	if latest := s.snapshot.Load(); s.view == nil || s.view.snapshot != latest || file != nil && s.view.file != file {
		s.view = s.newView(latest, file, s.view)
	}
	return s.view
}

func (s *Source) newView(snapshot *snapshot, file *config.Config, old *View) *View {
	v := &View{snapshot: snapshot, Settings: file, Stored: map[string]*Stored{}, running: map[string]fileGroup{}}
	v.digest = sync.OnceValue(v.computeDigest)
	switch {
	case s.providers == nil:
	case old != nil && old.snapshot.policy == snapshot.policy:
		v.Settings, v.Err = old.Settings, old.Err
	case snapshot.policy != nil:
		v.Settings, v.Err = snapshot.policy.parse(s.providers)
	}
	if v.Settings == nil {
		v.Settings = config.Unknown(s.providers...)
	}
	if v.file = file; file == nil {
		v.file = v.Settings
	}
	for name, d := range snapshot.definitions {
		// A group that is loaded again would look up its names in the cloud again.
		if old != nil && old.Settings == v.Settings && old.Stored[name] != nil && old.Stored[name].Definition == d {
			v.Stored[name] = &Stored{Definition: d, Loaded: old.Stored[name].Loaded}
		} else {
			v.Stored[name] = &Stored{Definition: d, Loaded: d.load(v.Settings)}
		}
	}
	v.merge()
	return v
}

// load checks the limits again, since the deployment may have narrowed them, and a write to the store need not have kept them.
func (d *Definition) load(settings *config.Config) *config.Group {
	g, err := (*config.Group)(nil), d.unread
	if err == nil {
		g, _, err = settings.Catalog.ParseGroup(d.Name, []byte(d.Group))
	}
	if err == nil {
		err = settings.CheckLimits(d.Team, g, []byte(d.Group))
	}
	if err != nil {
		why := strings.ReplaceAll(field.WithoutLines(err).Error(), "\n", "; ")
		g = config.Refused(d.Name, d.Resource, d.Fingerprint, errors.New("its stored definition does not load, so nothing is changed: "+why))
	}
	g.Stored = config.Stored{Generation: d.Generation, Team: d.Team, Ending: d.Ending}
	return g
}

// Describe names the group and its owner.
func (d *Definition) Describe() string {
	return fmt.Sprintf("the stored group %q, which belongs to %q", d.Name, d.Owner)
}

// merge puts the file's groups and the store's together. Where both have a name or a resource, the one that had it first keeps it.
func (v *View) merge() {
	byResource := map[string]*Stored{}
	for _, d := range v.Stored {
		byResource[d.Resource.Key] = d
	}
	var groups []*config.Group
	var problems []error
	for _, g := range v.file.Groups {
		name, key := g.Policy.Name, g.Resource.Identity().Key
		named, holder := v.Stored[name], byResource[key]
		switch {
		case named != nil && named == holder:
			named.Standby = true
		case named != nil && !v.established(name, ""):
			problems = append(problems, fmt.Errorf("the policy file's group %q is left out, because its name is taken by %s", name, named.Describe()))
			continue
		case holder != nil && !v.established("", key):
			problems = append(problems, fmt.Errorf("the policy file's group %q is left out, because its resource is taken by %s", name, holder.Describe()))
			continue
		default:
			problems = append(problems, named.displace("name", name), holder.displace("resource", name))
		}
		groups, v.running[name] = append(groups, g), fileGroup{key, g.Fingerprint}
	}
	for _, name := range slices.Sorted(maps.Keys(v.Stored)) {
		if d := v.Stored[name]; !d.Standby && d.Displaced == nil {
			groups = append(groups, d.Loaded)
		}
	}
	v.Config = v.file.With(groups)
	if err := errors.Join(problems...); err != nil {
		v.Config.Chores = append(v.Config.Chores, func(context.Context) error { return err })
	}
}

// established reports whether the policy file has been running a group with the name or the resource.
func (v *View) established(name, resource string) bool {
	p := v.snapshot.policy
	if p == nil || p.unread != nil {
		return true
	}
	for known, g := range p.Groups {
		if known == name || g.Resource == resource {
			return true
		}
	}
	return false
}

func (d *Stored) displace(what, by string) error {
	if d != nil {
		d.Displaced = fmt.Errorf("%s, is left out, because the policy file's group %q has its %s", d.Describe(), by, what)
		return d.Displaced
	}
	return nil
}
