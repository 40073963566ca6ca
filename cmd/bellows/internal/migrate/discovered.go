package migrate

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/migrate/draft"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/migrate/heat"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/migrate/native"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/migrate/terraform"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/internal/discovery"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
)

// suggestedMin keeps a second unit wherever there is one, so that a failure leaves something serving.
const suggestedMin = 2

// Discovered is Import for what a search found in a cloud's APIs.
func Discovered(found discovery.Found, options ImportOptions) ([]byte, draft.Notes, error) {
	type object = map[string]any
	state, err := json.Marshal(object{"format_version": "1.0", "values": object{"root_module": object{"resources": found.Scalers}}})
	if err != nil {
		return nil, nil, err
	}
	doc, err := terraform.Parse(state, cloud.Kinds(options.Providers...))
	if err != nil {
		return nil, nil, err
	}
	p, err := native.Import(doc, options.Now)
	if err != nil {
		return nil, nil, err
	}
	p.Command = "discover"
	for _, u := range found.Unscaled {
		addUnscaled(p, u)
	}
	for _, s := range found.Stacks {
		addStack(p, s, options.Heat.Callback)
	}
	for _, skipped := range found.Skipped {
		if note := view.Plain(skipped); !slices.Contains(p.Notes, note) {
			p.Notes = append(p.Notes, note)
		}
	}
	text, err := p.Finish(options.Providers)
	return text, p.AllNotes(), err
}

// addUnscaled adds a group with no rules, which keeps its size until it is given some.
func addUnscaled(p *draft.Policy, u discovery.Unscaled) {
	if u.Size == 0 {
		p.Notef(u.Address, "skipped: it has no units, and no autoscaler was found for it")
		return
	}
	g := &draft.Group{Origin: draft.Origin{Name: u.Name, Source: u.Address}, Min: u.Min, Max: u.Max}
	for key, value := range u.Keys {
		g.Resource.Set(key, value)
	}
	if u.Max == 0 {
		g.Min, g.Max = min(suggestedMin, u.Size), u.Size
		g.Notef(u.Address, "no autoscaler was found for it, so its max is its present size, and its min is a suggestion")
	}
	p.Groups.Add(g)
}

func addStack(p *draft.Policy, s discovery.Stack, callback string) {
	const environment = "the stack's environment"
	address, files := "stack "+s.Name, map[string]string{environment: string(s.Environment)}
	maps.Copy(files, s.Files)
	own, err := heat.Import(address, s.Template, heat.Options{Stack: s.Name, Environments: []string{environment}, Files: files, Callback: callback})
	if p.Failed(address, err) {
		return
	}
	inStack := func(notes draft.Notes) (all draft.Notes) {
		for _, note := range notes {
			all = append(all, view.Plain(address)+" "+note)
		}
		return all
	}
	p.Notes = append(p.Notes, inStack(own.Notes)...)
	for _, g := range own.Groups {
		g.Source, g.Notes = address+" "+g.Source, inStack(g.Notes)
		if slices.ContainsFunc(p.Groups, func(other *draft.Group) bool { return other.Name == g.Name }) {
			p.LeftOut(g.Source, "another stack's group has the name %s too; discover this stack alone, with --name", g.Name)
			continue
		}
		if label := meteringGroup(g); label != "" && slices.ContainsFunc(own.Groups, func(other *draft.Group) bool { return other != g && meteringGroup(other) == label }) {
			g.Notef(g.Source, "another group has the same metering.server_group, so its history in Gnocchi, and any audit of it, counts the servers of both")
		}
		p.Groups.Add(g)
		for name, alarm := range cmp.Or(own.Aodh, &draft.Aodh{}).Alarms {
			if alarm.Group == g.Name {
				p.Aodh = cmp.Or(p.Aodh, &draft.Aodh{Callback: own.Aodh.Callback, Alarms: map[string]*draft.AodhAlarm{}})
				p.Aodh.Alarms[name] = alarm
			}
		}
	}
}

func meteringGroup(g *draft.Group) string { return g.Resource.Metadata["metering.server_group"] }
