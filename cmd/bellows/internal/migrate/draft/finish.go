package draft

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/config"
)

// maxRefused bounds the rounds of Finish, since loading stops at a number of faults.
const maxRefused = 2000

// Finish returns a policy file that loads with the providers. It first moves the settings
// that have a nearest allowed value, and then leaves out each rule, schedule or
// group that is still refused. Every such change gets a note.
func (p *Policy) Finish(providers []cloud.Provider) ([]byte, error) {
	for refused := 0; len(p.Groups) > 0; {
		for _, g := range p.Groups {
			g.fit()
		}
		text, err := p.text()
		if err != nil {
			return nil, err
		}
		if _, err = config.Parse("policy", text, providers...); err == nil {
			for _, g := range p.Groups {
				g.noteDifferences()
			}
			return p.text()
		}
		faults, _ := errors.AsType[field.Faults](err)
		dropped := false
		for _, fault := range faults {
			dropped = p.drop(fault) || dropped
		}
		if refused += len(faults); dropped && refused > maxRefused {
			return nil, fmt.Errorf("more than 2,000 of the imported settings are refused, such as %s: %s", faults[0].Key, faults[0].Message)
		}
		if !dropped {
			return nil, fmt.Errorf("the imported policy does not load: %w", err)
		}
	}
	return nil, errors.New("found nothing that Bellows can scale")
}

// AllNotes returns the notes of the groups, and then the others.
func (p *Policy) AllNotes() Notes {
	var all Notes
	for _, g := range p.Groups {
		all = append(all, g.Notes...)
	}
	return append(all, p.Notes...)
}

// fit moves each setting that Bellows would refuse to the nearest that it allows.
func (g *Group) fit() {
	for _, r := range g.Rules {
		if least := Duration(time.Minute); r.Cooldown != nil && *r.Cooldown < least {
			g.Notef(r.Source, "cooldown raised from %s to %s, the shortest that Bellows allows", r.Cooldown, least)
			r.Cooldown = &least
		}
		if r.Metric != nil && r.Metric.Source == "" && r.Tolerance == nil && r.Target*1.1 >= 100 && r.Target < 100 {
			r.Tolerance = new(Number(math.Floor((100/float64(r.Target)-1)/2*1000) / 1000))
			g.Notef(r.Source, "tolerance narrowed to %s, or a target of %s%% could never be passed", r.Tolerance, r.Target)
		}
	}
	for _, s := range g.Schedules {
		if s.Min != nil && *s.Min > g.Max {
			g.Notef(s.Source, "min lowered from %d to the group's max, %d", *s.Min, g.Max)
			s.Min = new(g.Max)
		}
	}
	if g.Min == 0 && g.Max > 0 && g.Resource.Kind != PoolFloor && !g.leavesZero() {
		g.Min = 1
		g.Notef(g.Source, "min raised from 0 to 1, because no rule or schedule could bring the group back from 0")
		for _, s := range g.Schedules {
			if s.Max != nil && *s.Max == 0 {
				g.Notef(s.Source, "max raised from 0 to the group's min, 1")
				s.Max = new(1)
			}
		}
	}
}

func (g *Group) leavesZero() bool {
	return slices.ContainsFunc(g.Rules, func(r *Rule) bool { return r.PerUnit > 0 || r.Has(Step.Grows) }) ||
		slices.ContainsFunc(g.Schedules, func(s *Schedule) bool { return amount(s.Min) > 0 })
}

// noteDifferences warns where the rules together act differently from the autoscaler that they came from.
func (g *Group) noteDifferences() {
	switch {
	case len(g.Rules) > 0 || g.Resource.Kind == PoolFloor:
	case len(g.Schedules) == 0:
		g.Notef(g.Source, "has no rules, so Bellows would only keep its size between its min and max")
	default:
		g.Notef(g.Source, "has no rules, so Bellows would keep it at its min, or at that of an open schedule")
	}
	var shrinkers, alarms []string
	for _, r := range g.Rules {
		if r.Has(Step.Shrinks) {
			alarms = append(alarms, r.Alarm)
		}
		if r.Has(Step.Shrinks) || r.Metric != nil && !r.GrowOnly {
			shrinkers = append(shrinkers, r.Name)
		}
	}
	if slices.Sort(alarms); len(alarms) > 0 && len(shrinkers)-len(alarms)+len(slices.Compact(alarms)) > 1 {
		g.Notef(g.Source, "shrinks only while all of these rules agree, where one alarm used to be enough: %s", strings.Join(shrinkers, ", "))
	}
}

// drop removes the smallest part that holds the fault, and reports whether there was one.
func (p *Policy) drop(fault field.Fault) bool {
	// No name holds a dot, so the key splits into groups, GROUP, rules, RULE and the rest.
	key := append(strings.Split(fault.Key, "."), "", "", "")
	why := fault.Key + ": " + fault.Message
	if key[0] == "aodh" && key[1] == "alarms" && p.Aodh.Alarms[key[2]] != nil {
		p.LeftOut(p.Aodh.Alarms[key[2]].Source, "%s", why)
		delete(p.Aodh.Alarms, key[2])
		return true
	}
	i := p.Groups.find(key[1])
	if key[0] != "groups" || i < 0 {
		return false
	}
	g := p.Groups[i]
	switch {
	case key[2] == "rules" && key[3] != "":
		return g.Rules.drop(g, key[3], why)
	case key[2] == "schedules" && key[3] != "":
		return g.Schedules.drop(g, key[3], why)
	case key[2] == "max_scale_in":
		g.Notef(g.Source, "its limit on scale-in is not imported: %s", why)
		had := g.MaxScaleIn != nil
		g.MaxScaleIn = nil
		return had
	case key[2] == "min" && g.Min == 0 && g.Max > 0:
		return false // One of its rules was refused too. Without that, fit raises the min.
	}
	p.LeftOut(g.Source, "%s", why)
	p.Groups = slices.Delete(p.Groups, i, i+1)
	if p.Aodh != nil {
		maps.DeleteFunc(p.Aodh.Alarms, func(_ string, a *AodhAlarm) bool { return a.Group == g.Name })
	}
	return true
}

func (l *list[T]) drop(g *Group, name, why string) bool {
	i := l.find(name)
	if i >= 0 {
		g.LeftOut((*l)[i].origin().Source, "%s", why)
		*l = slices.Delete(*l, i, i+1)
	}
	return i >= 0
}
