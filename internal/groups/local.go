package groups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/definitions"
	"github.com/bellows-autoscaler/bellows/shared/engine"
	"github.com/bellows-autoscaler/bellows/shared/members"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

// A Local is a Service on a store.
type Local struct {
	// Engine runs on Source, as the caller.
	Engine *engine.Engine
	Source *definitions.Source
	// Deployed is set for a server. It acts on a change at once, and its credentials are the ones that the group will use.
	Deployed bool
}

// OnStore returns the service of a program that runs no group. The user's name goes into the history.
func OnStore(s store.Store, user string, providers ...cloud.Provider) Local {
	source := definitions.ForCommand(nil, s, providers...)
	return Local{Engine: engine.New(source, s, engine.Options{OneOff: true}).As(engine.Caller{Name: user}), Source: source}
}

// Info implements Service.
func (l Local) Info(ctx context.Context) (Info, error) {
	mark, err := l.Engine.StoreMark(ctx, false)
	return Info{Store: mark.ID, Former: mark.Former}, err
}

// List implements Service.
func (l Local) List(ctx context.Context) ([]Group, error) {
	v, err := l.view(ctx)
	if err != nil {
		return nil, err
	}
	var stored []*definitions.Stored
	for _, name := range slices.Sorted(maps.Keys(v.Stored)) {
		if d := v.Stored[name]; v.Settings.Sees(l.team(), d.Loaded) {
			stored = append(stored, d)
		}
	}
	return l.describe(ctx, v, stored...)
}

// Get implements Service.
func (l Local) Get(ctx context.Context, name string) (Group, error) {
	v, err := l.view(ctx)
	if err != nil {
		return Group{}, err
	}
	d, err := l.find(ctx, v, name)
	if err != nil {
		return Group{}, err
	}
	groups, err := l.describe(ctx, v, d)
	if err != nil {
		return Group{}, err
	}
	return groups[0], nil
}

// current is Get for a group that need not exist.
func (l Local) current(ctx context.Context, name string) (*Group, error) {
	g, err := l.Get(ctx, name)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return &g, err
}

func (l Local) view(ctx context.Context) (*definitions.View, error) {
	if err := l.Engine.Refresh(ctx); err != nil {
		return nil, err
	}
	v := l.Source.View()
	return v, v.Err
}

func (l Local) team() string { return l.Engine.Caller().Team }

// mayName refuses a name that cannot be one of the caller's groups, whether or not there is such a group.
func (l Local) mayName(v *definitions.View, name string) error {
	if v.Settings.MayName(l.team(), name) {
		return nil
	}
	return ErrForbidden.errorf("%q is not among the groups of team %q, which are %s", name, l.team(), strings.Join(v.Settings.Teams[l.team()].Groups, ", "))
}

// find returns a stored group that the caller may see.
func (l Local) find(ctx context.Context, v *definitions.View, name string) (*definitions.Stored, error) {
	if err := l.mayName(v, name); err != nil {
		return nil, err
	}
	if d := v.Stored[name]; d != nil && v.Settings.Sees(l.team(), d.Loaded) {
		return d, nil
	} else if d != nil {
		return nil, ErrForbidden.errorf("group %q belongs to team %q", name, d.Team)
	}
	info, err := l.Info(ctx)
	if err != nil {
		return nil, err
	}
	seen := slices.DeleteFunc(slices.Sorted(maps.Keys(v.Stored)), func(name string) bool { return !v.Settings.Sees(l.team(), v.Stored[name].Loaded) })
	missing := ErrNotFound.errorf("the store has no group %q", name)
	if v.Config.Group(name) != nil {
		missing.Message = fmt.Sprintf("group %q is in the policy file, and not in the store", name)
	} else if len(seen) > 0 {
		missing.Message += "; " + field.Suggest(name, seen)
	}
	missing.Store = info.Store
	return nil, missing
}

var fates = map[members.Ending]Fate{members.DeleteAll: DeleteMembers, members.ReleaseAll: KeepMembers}

func (l Local) describe(ctx context.Context, v *definitions.View, stored ...*definitions.Stored) ([]Group, error) {
	info, err := l.Info(ctx)
	if err != nil {
		return nil, err
	}
	running := make([]*config.Group, len(stored))
	for i, d := range stored {
		if running[i] = d.Loaded; d.Standby {
			running[i] = v.Config.Group(d.Name)
		}
	}
	groups := make([]Group, len(stored))
	for i, status := range l.Engine.StatusOf(ctx, running) {
		d := stored[i]
		g := Group{
			Name: d.Name, Store: info.Store, Revision: d.Revision, Owner: d.Owner, Team: d.Team, ChangedBy: d.ChangedBy, Changed: d.Changed,
			Definition: v.Settings.Catalog.Masked([]byte(d.Group)), Deleting: fates[d.Ending], Standby: d.Standby, Status: status,
		}
		switch fault := cmp.Or(d.Displaced, d.Loaded.Fault); {
		case fault != nil:
			g.Progress = core.Progress{Waiting: fault.Error(), Stuck: true}
		case d.Standby:
			g.Progress = core.Progress{Done: true}
		case status.Latest == nil && status.Error != "":
			g.Progress = core.Progress{Waiting: status.Error} // The record could not be read.
		default:
			g.Progress = *status.Progress
		}
		groups[i] = g
	}
	return groups, nil
}

// maxOwner bounds an owner's name, in bytes.
const maxOwner = 255

// claim returns the next revision of a group, which may be nil, if the caller may make it.
func (l Local) claim(d *definitions.Stored, name string, c Claim) (definitions.Definition, error) {
	next := definitions.Definition{Name: name, Team: l.team()}
	owner := cmp.Or(c.Owner, l.team(), DefaultOwner)
	switch {
	case len(owner) > maxOwner || strings.ContainsFunc(owner, unicode.IsControl):
		return next, ErrInvalid.errorf("an owner's name has at most %d bytes, and no control characters", maxOwner)
	case d == nil && c.Revision != 0:
		return next, ErrConflict.errorf("group %q has been deleted since revision %d", name, c.Revision)
	case d == nil:
	case !d.Readable() && (!c.Force || l.team() != ""):
		return next, d.Loaded.Fault
	case l.team() != "" && d.Team != l.team():
		return next, ErrTaken.errorf("the name is taken by %s and is not team %q's", d.Describe(), l.team())
	case d.Owner != owner && !c.Force:
		return next, ErrTaken.errorf("the name is taken by %s, and not to %q", d.Describe(), owner)
	case c.Revision != 0 && c.Revision != d.Revision:
		return next, ErrConflict.errorf("group %q is at revision %d and not %d, since %s changed it at %s", name, d.Revision, c.Revision, d.ChangedBy, d.Changed.Format(time.RFC3339))
	default:
		next = *d.Definition
	}
	next.Owner, next.Revision, next.RenamedFrom = owner, next.Revision+1, ""
	next.ChangedBy, next.Changed = l.Engine.Caller().Name, time.Now().UTC().Truncate(time.Millisecond)
	return next, nil
}

// change makes what plan returns, and enters it in the history with the detail that plan gives.
func (l Local) change(ctx context.Context, plan func(*definitions.View) (definitions.Change, string, error)) (warnings []string, err error) {
	var c definitions.Change
	var about *definitions.Definition
	var detail string
	err = l.Source.Change(ctx, func(v *definitions.View) (_ definitions.Change, err error) {
		if v.Err != nil {
			return c, v.Err
		}
		if c, detail, err = plan(v); err != nil {
			return c, err
		}
		if about = c.Put; about != nil {
			_, err = l.Engine.StoreMark(ctx, true)
		} else if c.Remove != "" {
			about = v.Stored[c.Remove].Definition
		}
		return c, err
	})
	if errors.Is(err, definitions.ErrTooLarge) {
		return nil, ErrInvalid.errorf("the change is refused, because %v", err)
	} else if err != nil || about == nil {
		return nil, err
	}
	// The change is made, so it is entered and acted on even if the caller has gone.
	ctx, outcome := context.WithoutCancel(ctx), core.Defined
	if c.Put == nil {
		outcome = core.Deleted
	}
	if err := l.Engine.Enter(ctx, about.Name, about.Resource, outcome, detail); err != nil {
		warnings = append(warnings, "the change was made, and is missing from the history: "+err.Error())
	}
	if l.Deployed {
		_ = l.Engine.Follow(ctx) // The server tries again within a second.
	}
	return warnings, nil
}
