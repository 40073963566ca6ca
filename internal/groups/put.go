package groups

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/definitions"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// checkTimeout keeps the questions to a cloud inside a server's time for an answer.
const checkTimeout = 40 * time.Second

// A proposal is a change that may be made, as far as the store can tell.
type proposal struct {
	// old is nil for a new group.
	old   *definitions.Stored
	next  definitions.Definition
	group *config.Group
	Result
}

// Put implements Service.
func (l Local) Put(ctx context.Context, c Change) (Result, error) {
	v, err := l.view(ctx)
	if err != nil {
		return Result{}, err
	}
	p, err := l.propose(v, c)
	if err == nil {
		err = l.preview(ctx, v, p, c)
	}
	if err != nil {
		return Result{}, err
	}
	if !c.DryRun {
		// Asking the cloud takes time, so the change is checked again against the store as it now is.
		warnings, err := l.change(ctx, func(v *definitions.View) (definitions.Change, string, error) {
			again, err := l.propose(v, c)
			if err != nil || again.isRepeat() {
				return definitions.Change{}, "", err
			}
			return definitions.Change{Put: &again.next}, again.describe(), nil
		})
		if p.Warnings = append(p.Warnings, warnings...); err != nil {
			return Result{}, err
		}
	}
	p.Group, err = l.current(ctx, c.Name)
	return p.Result, err
}

func (l Local) propose(v *definitions.View, c Change) (p *proposal, err error) {
	if err := l.mayName(v, c.Name); err != nil {
		return nil, err
	}
	if len(c.Definition) > definitions.MaxBytes {
		return nil, ErrInvalid.errorf("the definition of group %q has %d KiB, and may have %d", c.Name, len(c.Definition)>>10, definitions.MaxBytes>>10)
	}
	p = &proposal{old: v.Stored[c.Name]}
	if p.next, err = l.claim(p.old, c.Name, c.Claim); err != nil {
		return nil, err
	}
	if _, known := v.Settings.Teams[p.next.Team]; c.Force && !known {
		p.next.Team = "" // Its team has gone.
	}
	catalog, before := v.Settings.Catalog, []byte(p.next.Group)
	data, err := catalog.Unmasked(c.Name, c.Definition, before)
	if err != nil {
		return nil, ErrInvalid.of(err)
	}
	if err := p.load(v, data); err != nil {
		return nil, err
	}
	p.Changes, p.next.Ending = catalog.Differences(before, data), ""
	return p, l.checkTaken(v, p.group, c.Name, c.Move || p.old != nil && p.old.Standby)
}

// load makes data the proposal's definition, if the deployment would run it.
func (p *proposal) load(v *definitions.View, data []byte) error {
	g, warnings, err := v.Settings.Catalog.ParseGroup(p.next.Name, data)
	if err != nil {
		return ErrInvalid.of(err)
	}
	if err := v.Settings.CheckLimits(p.next.Team, g, data); err != nil {
		return ErrForbidden.of(err)
	}
	for _, w := range warnings {
		p.Warnings = append(p.Warnings, strings.TrimPrefix(w.Key+": "+w.Message, ": "))
	}
	p.group, p.next.Group, p.next.Resource, p.next.Fingerprint = g, string(data), g.Resource.Identity(), g.Fingerprint
	p.next.KeepsMembers = g.Resource.HasMembers && g.Policy.Mode != policy.Shadow
	return nil
}

func (p *proposal) isRepeat() bool {
	return p.old != nil && p.old.Fingerprint == p.next.Fingerprint && p.old.Owner == p.next.Owner && p.old.Team == p.next.Team && p.old.Ending == ""
}

// maxNamed is the most keys that the history names of one change.
const maxNamed = 8

// describe is the change's line in the history. It names keys and no values.
func (p *proposal) describe() string {
	text := fmt.Sprintf("revision %d", p.next.Revision)
	if p.old == nil {
		return text + ", for " + p.next.Owner
	}
	var keys []string
	for _, d := range p.Changes[:min(len(p.Changes), maxNamed)] {
		keys = append(keys, d.Key)
	}
	if more := len(p.Changes) - maxNamed; more > 0 {
		keys = append(keys, fmt.Sprintf("and %d more", more))
	}
	if len(keys) > 0 {
		text += " changes " + strings.Join(keys, ", ")
	}
	if p.old.Owner != p.next.Owner {
		text += fmt.Sprintf("; it passes from %s to %s", p.old.Owner, p.next.Owner)
	}
	if p.old.Ending != "" {
		text += "; its deletion is called off"
	}
	return text
}

// checkTaken refuses a name, a resource or an alarm that another group has, and a circle of watches. The stored group that is being changed is named self.
func (l Local) checkTaken(v *definitions.View, g *config.Group, self string, moving bool) error {
	name, key := g.Policy.Name, g.Resource.Identity().Key
	for _, other := range v.Config.Groups {
		sameName, sameResource := other.Policy.Name == name, other.Resource.Identity().Key == key
		switch {
		case other.Stored.Generation > 0 || sameName && sameResource && moving:
		case sameName && sameResource:
			return ErrInFile.errorf("group %q belongs to the deployment's policy file; take it out of that first, or move it, as with \"bellows apply --move\"", name)
		case sameName:
			return ErrInFile.errorf("the name %q is taken by a group of the deployment's policy file", name)
		default:
			if err := clash(g, other, key, ErrInFile, fmt.Sprintf("group %q of the deployment's policy file", other.Policy.Name)); err != nil {
				return err
			}
		}
	}
	others := slices.DeleteFunc(slices.Clone(v.Config.Groups), func(other *config.Group) bool { return other.Policy.Name == self || other.Policy.Name == name })
	if err := config.WatchCycle(append(others, g)); err != nil {
		return ErrInvalid.at(name, "rules", "%v", err)
	}
	for _, d := range v.Stored {
		switch d.Name {
		case self:
		case name:
			return ErrTaken.errorf("the name is taken by %s", d.Describe())
		default:
			if err := clash(g, d.Loaded, key, ErrTaken, d.Describe()); err != nil {
				return err
			}
		}
	}
	return nil
}

func clash(g, other *config.Group, key string, code Code, owner string) error {
	if other.Resource.Identity().Key == key {
		return code.at(g.Policy.Name, "resource", "it is taken by %s", owner)
	}
	theirs := other.Resource.DeclaredAlarms()
	for alarm := range g.Resource.DeclaredAlarms() {
		if _, taken := theirs[alarm]; taken {
			return code.at(g.Policy.Name, "resource.alarms."+alarm, "it is declared by %s", owner)
		}
	}
	return nil
}

// preview works out the size that would follow, and refuses what only the cloud or the group's record shows to be wrong.
// A change that leaves the resource alone asks no cloud, so that bounds can be raised during an outage.
func (l Local) preview(ctx context.Context, v *definitions.View, p *proposal, c Change) error {
	touchesResource := slices.ContainsFunc(p.Changes, func(d config.Difference) bool { return strings.HasPrefix(d.Key, "resource.") || d.Key == "mode" })
	asking, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	seen, err := l.Engine.Preview(asking, p.group, !c.SkipCheck && (touchesResource || c.DryRun))
	switch {
	case err != nil:
		return err
	case seen.Holder != "" && v.Stored[seen.Holder] != nil:
		return ErrTaken.at(c.Name, "resource", "it is taken by %s", v.Stored[seen.Holder].Describe())
	case seen.Holder != "":
		return ErrInFile.at(c.Name, "resource", "it is taken by group %q of the deployment's policy file", seen.Holder)
	case seen.Leaves == "members" && p.old != nil && p.old.KeepsMembers:
		return ErrInvalid.at(c.Name, "resource", "it is not %s, whose members would be left running; delete the group first", p.old.Resource)
	}
	if p.Size = seen.Size; seen.Observed == nil {
		return nil
	}
	fault, warning := l.examine(asking, p.group, seen.Observed)
	if fault != "" && touchesResource {
		return ErrInvalid.at(c.Name, "resource", "%s", core.Clip(fault))
	}
	for _, text := range []string{fault, warning} {
		if text != "" {
			p.Warnings = append(p.Warnings, core.Clip(text))
		}
	}
	return nil
}

// examine returns what the cloud does not know of a resource, or else what kept it from saying.
func (l Local) examine(ctx context.Context, g *config.Group, o *core.Observed) (fault, warning string) {
	switch {
	case o.Err != nil && l.Deployed && cloud.ClassOf(o.Err) == cloud.Refused:
		return cloud.OneLine(o.Err), ""
	case o.Err != nil:
		return "", "the resource could not be read from here, so it was not checked: " + cloud.OneLine(o.Err)
	case o.Resource.Foreign != "":
		warning = fmt.Sprintf("its members belong to another store, %s, so nothing is changed until \"bellows take-over\"", o.Resource.Foreign)
	}
	if !g.Resource.HasMembers || g.Policy.Mode == policy.Shadow {
		return "", warning
	}
	for _, f := range g.Resource.Examine(ctx) {
		if f.Check == cloud.TemplateCheck && f.Fix != "" {
			return f.Detail, warning
		}
	}
	return o.Resource.Problem, warning
}
