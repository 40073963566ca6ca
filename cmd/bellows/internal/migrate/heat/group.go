package heat

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/migrate/draft"
)

// A resourceGroup has a fixed number of members.
const resourceGroup = "OS::Heat::ResourceGroup"

func (im *importer) group(r *resource) (*draft.Group, error) {
	definition := r.property("resource")
	if r.kind() == resourceGroup {
		definition = withoutIndex(r.property("resource_def"), cmp.Or(r.property("index_var").String(), "%index%"))
	}
	server, resources, err := memberResources(&resource{name: r.name, node: definition, in: r.in})
	if err != nil {
		return nil, err
	}
	name := draft.Slug(strings.TrimPrefix(im.Stack+"-"+r.source(), "-"))
	g := &draft.Group{Origin: draft.Origin{Name: name, Source: r.source()}}
	if r.kind() == resourceGroup {
		g.Min = r.whole("count", 1)
		g.Max = g.Min
	} else {
		g.Min, g.Max = r.whole("min_size", required), r.whole("max_size", required)
	}
	if r.err != nil {
		return nil, r.err
	}
	im.Groups.Add(g)
	g.Resource = draft.Resource{Kind: "openstack/servers", Name: g.Name, Servers: readServers(g, server, resources)}
	im.tags[g] = server.property("metadata").get("metering.server_group").shape()
	noteProperty(g, r, "desired_capacity", ": Bellows starts from the servers that it finds")
	noteProperty(g, r, "rolling_updates", "; see the resource's `roll` key")
	if r.get("update_policy") != nil {
		g.Notef(g.Source, "update_policy is not carried over; see the resource's `roll` key")
	}
	noteCondition(&g.Notes, r)
	return g, nil
}

// withoutIndex makes unknown each text in which Heat would put the member's number.
func withoutIndex(n *node, variable string) *node {
	switch {
	case n == nil:
		return nil
	case strings.Contains(n.text, variable):
		return unknownf("differs for each member, by %s", variable)
	}
	return n.mapChildren(func(child *node) *node { return withoutIndex(child, variable) })
}

// noteProperty notes a property that is not carried over, if the resource has it.
func noteProperty(g *draft.Group, r *resource, key, advice string) {
	if r.properties().get(key) != nil {
		g.Notef(r.source(), "%s is not carried over%s", key, advice)
	}
}

// noteCondition notes a condition that cannot be worked out.
func noteCondition(notes *draft.Notes, r *resource) {
	if condition := r.need(r.condition()); condition.isUnknown() {
		notes.Notef(r.source(), "it is imported as if its condition were true, but that %s", condition.unknown)
	}
}

// memberResources returns the server of one member of a group, and all the resources that make up that member.
func memberResources(definition *resource) (server *resource, all []*resource, err error) {
	kind := definition.need(definition.get("type"))
	switch {
	case kind.isUnknown():
		return nil, nil, fmt.Errorf("its members' type %s", kind.unknown)
	case !isServer(definition) && !isTemplate(definition.kind()):
		return nil, nil, fmt.Errorf("its members are of type %q, and not servers; if a resource_registry maps that type, give it with --environment", kind)
	}
	// A member's template may keep its server in a further one.
	for all = []*resource{definition}; !slices.ContainsFunc(all, isServer); {
		i := slices.IndexFunc(all, func(r *resource) bool { return isTemplate(r.kind()) })
		if i < 0 {
			break
		}
		nested, err := all[i].nested()
		if err != nil {
			return nil, nil, fmt.Errorf("its members' template: %w", err)
		}
		all = slices.Replace(all, i, i+1, nested.resources("")...)
	}
	servers := slices.DeleteFunc(slices.Clone(all), func(r *resource) bool { return !isServer(r) })
	for _, s := range servers {
		s.need(s.condition())
	}
	if len(servers) != 1 {
		return nil, nil, errors.New("its member must hold exactly one OS::Nova::Server")
	}
	return servers[0], all, nil
}

func isServer(r *resource) bool { return r.kind() == "OS::Nova::Server" }
