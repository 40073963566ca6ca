package config

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/bellows-autoscaler/bellows/internal/field"
)

// ownCredentials stands in a list of clouds or roles for naming none, which uses the deployment's own.
const ownCredentials = "default"

type limitKeys struct {
	field.Place
	Alarms    Patterns `key:"alarms" unset:"any; for a team, its 'groups'" doc:"The alarms that a group may name or declare."`
	Clouds    Patterns `key:"clouds" unset:"'default'; for a team, none" doc:"The values of 'cloud'. 'default' allows leaving it out, which uses the deployment's own credentials."`
	Roles     Patterns `key:"roles" unset:"'default'; for a team, none" doc:"The values of 'role_arn', with 'default' as for 'clouds'."`
	Projects  Patterns `key:"projects" unset:"any; for a team, none" doc:"The values of Google's 'project'."`
	HookHosts Patterns `key:"hook_hosts" unset:"none" doc:"The hosts that a hook's URL may name, each with or without a port."`
}

// limits are what a stored group may name. A group in the policy file has none.
type limits struct {
	limitKeys
	// source is the key under which the policy file gives them.
	source string
}

var (
	anything = Patterns{"*"}
	// defaultLimits are those of a group that belongs to no team.
	defaultLimits = limitKeys{Alarms: anything, Clouds: Patterns{ownCredentials}, Roles: Patterns{ownCredentials}, Projects: anything}
	noLimits      = limitKeys{Alarms: anything, Clouds: anything, Roles: anything, Projects: anything, HookHosts: anything}
)

// lists returns each list by its key.
func (k *limitKeys) lists() map[string]*Patterns {
	return map[string]*Patterns{"alarms": &k.Alarms, "clouds": &k.Clouds, "roles": &k.Roles, "projects": &k.Projects, "hook_hosts": &k.HookHosts}
}

func (k limitKeys) withDefaults(defaults limitKeys) limitKeys {
	for key, list := range k.lists() {
		if !k.Has(key) {
			*list = *defaults.lists()[key]
		}
	}
	return k
}

// CheckLimits says what a stored group of the team names and must not. The group was parsed from data. Its error is a field.Faults.
func (c *Config) CheckLimits(team string, g *Group, data []byte) error {
	limits, known := c.limits[team]
	if !known {
		return field.Faults{{File: g.Policy.Name, Message: fmt.Sprintf("it belongs to team %q, which the deployment does not have", team)}}
	}
	file, root, err := parseOne(g.Policy.Name, data)
	if err != nil {
		return err
	}
	l := &limiter{limits: limits, kind: c.Catalog.kinds[g.Resource.Identity().Kind].Keys()}
	root.JSON(c.Catalog.groupType(), func(leaf field.Leaf) string {
		if leaf.Key != nil {
			l.check(leaf)
		}
		return ""
	})
	for _, name := range slices.Sorted(maps.Keys(g.Resource.DeclaredAlarms())) {
		l.allow(root, "alarms", name, name)
	}
	for _, w := range g.watches() {
		if !c.MayName(team, w.Group) {
			root.Faultf("it watches group %.200q, which is not team %q's", w.Group, team)
		}
	}
	return file.Err()
}

// A limiter knows a key by its name, so that the limits cover every kind and source that has one like it.
type limiter struct {
	limits
	// kind describes the resource's keys.
	kind field.Type
}

// credentialKeys are those that choose with whose rights a call is made, each with its list.
var credentialKeys = map[string]string{"cloud": "clouds", "role_arn": "roles", "project": "projects"}

var urlPattern = field.Describe[field.URL]().Pattern

func (l *limiter) check(leaf field.Leaf) {
	switch key, text := leaf.Key.Name, leaf.Text(); {
	case strings.HasSuffix(key, "_file") || strings.HasSuffix(key, "_env"):
		leaf.Faultf("a stored group cannot name a file or a variable of the deployment's")
	case key == "url" || leaf.Key.Pattern == urlPattern:
		if u, err := url.Parse(text); err != nil {
			leaf.Faultf("is not a URL")
		} else if strings.Contains(u.Host, "%") {
			// The zone of an IPv6 address is any text, so it could end as an allowed name does.
			leaf.Faultf("a stored group cannot name an address with a zone")
		} else if host := strings.ToLower(u.Hostname()); !l.HookHosts.Match(strings.ToLower(u.Host)) {
			l.allow(leaf.Value, "hook_hosts", host, host)
		}
	case key == "alarm" || key == "wake_on":
		l.allow(leaf.Value, "alarms", text, text)
	case credentialKeys[key] != "":
		l.allow(leaf.Value, credentialKeys[key], text, text)
	case key == "subscription" && strings.Contains(text, "/"):
		project, _, _ := strings.Cut(strings.TrimPrefix(text, "projects/"), "/")
		l.allow(leaf.Value, "projects", project, project)
	case leaf.Path() == "resource.kind":
		l.checkUnnamed(leaf, func(key string) bool { return l.kind.Key(key) != nil })
	case key == "source":
		// A query that names no credentials has its resource's, if those are of the same cloud. Gnocchi's never names any.
		l.checkUnnamed(leaf, func(key string) bool {
			return key != "project" && l.kind.Key(key) == nil && (leaf.Beside.Key(key) != nil || key == "cloud" && text == "gnocchi")
		})
	}
}

// checkUnnamed checks each credential key that applies to the leaf's map, and that the map leaves out.
func (l *limiter) checkUnnamed(leaf field.Leaf, applies func(key string) bool) {
	for key, list := range credentialKeys {
		if applies(key) && !leaf.In.Has(key) {
			l.allow(leaf.In.At(key), list, ownCredentials, "")
		}
	}
}

// allow reports a fault unless the named list has the value. The value was written as shown, or not at all.
func (l *limiter) allow(at field.Value, list, value, shown string) {
	allowed := *l.lists()[list]
	switch {
	case allowed.Match(value):
	case shown == "":
		at.Faultf("leaving it out uses the deployment's own credentials, and its %s.%s allows %s", l.source, list, cmp.Or(strings.Join(allowed, ", "), "none"))
	default:
		at.Faultf("%.200q is not allowed; the deployment's %s.%s allows %s", shown, l.source, list, cmp.Or(strings.Join(allowed, ", "), "none"))
	}
}
