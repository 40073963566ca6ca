package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
)

// groupSource is read from the store, so no provider offers it.
const groupSource = "group"

// A Figure is what a rule reads of another group.
type Figure string

// The figures other than the default, which is the size.
const (
	Running   Figure = "running"
	Shortfall Figure = "shortfall"
)

// A Watch is a rule's query of another group.
type Watch struct {
	field.Place `doc:"Another group, as its last evaluation found it."`
	Group       string `key:"name,required" doc:"The group's name."`
	Figure      Figure `key:"value" default:"size" choices:"size,running,shortfall" doc:"A 'shortfall' is the units that have failed to start for longer than that group's 'warmup'."`
}

// watchSource has no query of its own: an engine makes one from each of a group's Watches.
func watchSource() cloud.Source {
	return cloud.NewSource(groupSource, cloud.Permissions{}, func(Watch, cloud.QueryOptions, *cloud.Resource) *cloud.Query { return nil })
}

// watch reads the keys of a rule's query of another group.
func (c *Catalog) watch(m *field.Map, options cloud.QueryOptions, watcher string) Watch {
	w := field.DecodeKeys[Watch](m)
	if options.Type != cloud.Gauge {
		w.At("type").Faultf("a number of units is no counter; remove the type")
	}
	if w.Group == watcher && !c.inline {
		w.At("name").Faultf("a group cannot watch itself; name another")
	}
	return w
}

// checkWatches faults each watch of a group that is not among groups, and one watch of any cycle.
func checkWatches(groups []*Group) {
	known := byGroupName(groups)
	for _, g := range groups {
		for _, w := range g.watches() {
			if known[w.Group] == nil {
				w.At("name").Faultf("there is no group %q; %s", w.Group, field.Suggest(w.Group, slices.Sorted(maps.Keys(known))))
			}
		}
	}
	if closing, err := findCycle(groups); err != nil {
		closing.At("name").Faultf("%v", err)
	}
}

// WatchCycle returns an error if some of the groups watch each other in a circle.
func WatchCycle(groups []*Group) error {
	_, err := findCycle(groups)
	return err
}

// findCycle also returns the watch that closes the cycle.
func findCycle(groups []*Group) (closing Watch, err error) {
	known, onPath, visited := byGroupName(groups), map[string]int{}, map[string]bool{}
	var path []string
	var visit func(g *Group)
	visit = func(g *Group) {
		name := g.Policy.Name
		visited[name], onPath[name], path = true, len(path), append(path, name)
		for _, w := range g.watches() {
			if at, circle := onPath[w.Group]; circle && err == nil {
				closing, err = w, fmt.Errorf("these groups watch each other in a circle, so each would keep the next up: %.300s; remove one of those rules",
					strings.Join(append(slices.Clone(path[at:]), w.Group), " → "))
			} else if next := known[w.Group]; next != nil && !visited[w.Group] {
				visit(next)
			}
		}
		delete(onPath, name)
		path = path[:len(path)-1]
	}
	for _, g := range groups {
		if len(g.Watches) > 0 && !visited[g.Policy.Name] {
			visit(g)
		}
	}
	return closing, err
}

// watches returns the group's watches in the order of its rules.
func (g *Group) watches() (all []Watch) {
	for _, r := range g.Policy.Rules {
		if w, ok := g.Watches[r.Name]; ok {
			all = append(all, w)
		}
	}
	return all
}

func byGroupName(groups []*Group) map[string]*Group {
	known := make(map[string]*Group, len(groups))
	for _, g := range groups {
		known[g.Policy.Name] = g
	}
	return known
}
