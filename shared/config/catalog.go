package config

import (
	"maps"
	"slices"
	"sync"

	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
)

// A Catalog holds what a group needs from its deployment: the providers' kinds
// and sources, bound to the top-level keys of one policy file.
type Catalog struct {
	catalogs []cloud.Catalog
	kinds    map[string]cloud.Kind
	sources  map[string]cloud.Source
	// inline is set for a scenario's group, which is never connected to anything.
	inline bool
	// masked is set for a policy whose secrets have been left out.
	masked bool
	// groupType describes a group, and must not be changed.
	groupType func() *field.Type
	// parsing is held by ParseGroup, since a kind may share state among its resources.
	parsing sync.Mutex
}

func newCatalog(root *field.Map, providers []cloud.Provider) *Catalog {
	c := &Catalog{kinds: map[string]cloud.Kind{}, sources: map[string]cloud.Source{groupSource: watchSource()}}
	for _, p := range providers {
		catalog := p.Catalog(root)
		for _, k := range catalog.Kinds {
			c.kinds[k.Name] = k
		}
		for _, s := range catalog.Sources {
			c.sources[s.Name] = s
		}
		c.catalogs = append(c.catalogs, catalog)
	}
	c.groupType = sync.OnceValue(func() *field.Type { return new(describeGroup(c.catalogs)) })
	return c
}

// ParseGroup reads one group from YAML or JSON, and gives it the fingerprint that it would have in the file.
// It knows of no other group, so the caller must see that no two have one resource. Its error is a field.Faults.
func (c *Catalog) ParseGroup(name string, data []byte) (group *Group, warnings []field.Fault, err error) {
	file, root, err := parseOne(name, data)
	if err != nil {
		return nil, nil, err
	}
	c.parsing.Lock()
	defer c.parsing.Unlock()
	checkName(root, name)
	group = c.group(name, root)
	if err := file.Err(); err != nil {
		return nil, nil, err
	}
	return group, file.Warnings(), nil
}

// Inline reads the group under key in a scenario. It needs no resource and no
// keys for its sources, so it has no Queries to use.
// Faults are reported to the scenario's file.
func Inline(scenario *field.Map, key, name string, providers ...cloud.Provider) *Group {
	c := newCatalog(scenario, providers)
	c.inline = true
	return c.group(name, scenario.Get(key))
}

func parseOne(name string, data []byte) (*field.File, field.Value, error) {
	file, err := field.Parse(name, data)
	if err != nil {
		return nil, field.Value{}, err
	}
	if len(file.Documents()) != 1 {
		return nil, field.Value{}, field.Faults{{File: name, Message: "it must be one YAML document, and not an empty one"}}
	}
	return file, file.Documents()[0], nil
}

// finish runs the checks that span the groups of a file.
func (c *Catalog) finish(groups []*Group) {
	resources, alarms := map[string]string{}, map[string]string{}
	for _, g := range groups {
		if g.Resource == nil {
			continue
		}
		key := g.Resource.Identity().Key
		if other, taken := resources[key]; taken {
			g.resourceKeys.Faultf("group %q already has this resource, and two groups would fight over its size; put their rules in one", other)
		} else {
			resources[key] = g.Policy.Name
		}
		for name := range g.Resource.DeclaredAlarms() {
			if other, taken := alarms[name]; taken {
				g.resourceKeys.Faultf("group %q declares alarm %q too; rename one of the two", other, name)
			}
			alarms[name] = g.Policy.Name
		}
	}
	for _, catalog := range c.catalogs {
		if catalog.Finish != nil {
			catalog.Finish(managed(groups))
		}
	}
	for _, g := range groups {
		g.resourceKeys = field.Place{} // It holds part of the syntax tree.
	}
}

// chores returns the providers' chores for these groups.
func (c *Catalog) chores(groups []*Group) []cloud.Chore {
	var chores []cloud.Chore
	for _, catalog := range c.catalogs {
		if catalog.Chore != nil {
			chores = append(chores, catalog.Chore(managed(groups)))
		}
	}
	return slices.DeleteFunc(chores, func(chore cloud.Chore) bool { return chore == nil })
}

func managed(groups []*Group) []cloud.Managed {
	all := make([]cloud.Managed, len(groups))
	for i, g := range groups {
		if all[i] = (cloud.Managed{Group: &g.Policy, Keys: g.resourceKeys, Ending: g.Stored.Ending != ""}); g.Fault == nil {
			all[i].Resource = g.Resource
		}
	}
	return all
}

// lookUp finds the kind or source that m names under key. Without one, the rest of m cannot be judged.
func lookUp[T any](m *field.Map, key, name string, known map[string]T) (T, bool) {
	found, ok := known[name]
	if !ok {
		m.SkipRest()
		m.Get(key).Faultf("this program has no %s %q; %s", key, name, field.Suggest(name, slices.Sorted(maps.Keys(known))))
	}
	return found, ok
}

// Describe returns every key of a policy file for these providers.
func Describe(providers ...cloud.Provider) field.Type { return describe(cloud.Catalogs(providers...)) }

func describe(catalogs []cloud.Catalog) field.Type {
	file := field.Describe[fileKeys]()
	file.Key("groups").Elem = new(describeGroup(catalogs))
	for _, catalog := range catalogs {
		if catalog.Keys != nil {
			file.Keys = append(file.Keys, catalog.Keys().Keys...)
		}
	}
	return file
}

// DescribeGroup returns every key of a group. Each kind is a variant of its
// resource, and each source a variant of a rule's metric as a map.
func DescribeGroup(providers ...cloud.Provider) field.Type {
	return describeGroup(cloud.Catalogs(providers...))
}

func describeGroup(catalogs []cloud.Catalog) field.Type {
	var kinds []cloud.Kind
	resource, query := field.Describe[resourceKeys](), field.Describe[queryKeys]()
	resource.Selector, query.Selector, query.Shared = "kind", "source", "query"
	var sources []cloud.Source
	for _, catalog := range catalogs {
		kinds = append(kinds, catalog.Kinds...)
		for _, kind := range catalog.Kinds {
			resource.Variants = append(resource.Variants, field.Variant{Name: kind.Name, Type: kind.Keys()})
		}
		sources = append(sources, catalog.Sources...)
	}
	for _, source := range append(slices.Clip(sources), watchSource()) {
		query.Variants = append(query.Variants, field.Variant{Name: source.Name, Type: source.Keys()})
	}

	group := field.Describe[groupKeys]()
	key := group.Key("resource")
	resource.Doc = key.Doc
	key.Type, key.Required = resource, true
	queue := group.Key("rules").Elem.Key("queue")
	queue.Type = describeQueue(queue.Doc, query, sources)
	metric := group.Key("rules").Elem.Key("metric")
	metric.Kind, metric.Choices, metric.AsMap = field.KindText, metricNames(kinds), &query
	return group
}
