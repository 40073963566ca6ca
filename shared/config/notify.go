package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/internal/notify"
)

// maxDestinations bounds what may wait in one group's record.
const maxDestinations = 32

type destinationKeys struct {
	field.Place
	URL       *field.URL `key:"url,secret" oneof:"to" doc:"An address that takes CloudEvents."`
	TokenFile string     `key:"token_file" unset:"'BELLOWS_NOTIFY_TOKEN', if set" doc:"A file that holds the Bearer token for 'url'."`
	Slack     *struct {
		File secretFile `key:"url_file" oneof:"from" doc:"A file that holds the webhook's URL."`
		Env  secretEnv  `key:"url_env" oneof:"from" doc:"The environment variable that holds it."`
	} `key:"slack" oneof:"to" doc:"An incoming webhook of Slack or Mattermost."`
	PagerDuty *struct {
		File secretFile `key:"routing_key_file" oneof:"from" doc:"A file that holds the integration's routing key."`
		Env  secretEnv  `key:"routing_key_env" oneof:"from" doc:"The environment variable that holds it."`
		URL  field.URL  `key:"url" default:"https://events.pagerduty.com/v2/enqueue" doc:"An account in the EU needs the host 'events.eu.pagerduty.com'."`
	} `key:"pagerduty" oneof:"to" doc:"An integration with PagerDuty's Events API v2."`
	Events []core.Event  `key:"events" min:"1" choices:"resized,repaired,failing,degraded,at-max,recovered" unset:"[by destination](monitoring.md#events)" doc:"The events that it wants."`
	Groups Patterns      `key:"groups" min:"1" unset:"all" doc:"The groups that it wants. A '*' stands for any text."`
	After  time.Duration `key:"after" default:"0s" doc:"How long a group must be failing before Slack or PagerDuty hears of it."`
}

// destinations is a list, or one destination alone.
type destinations []destinationKeys

func (d *destinations) DecodeField(v field.Value) {
	if !v.IsList() {
		*d = destinations{field.Decode[destinationKeys](v)}
	} else if *d = field.Decode[[]destinationKeys](v); len(*d) > maxDestinations {
		v.Faultf("there may be at most %d destinations", maxDestinations)
	}
}

func (*destinations) DescribeField() field.Type {
	t := field.Describe[[]destinationKeys]()
	t.AsMap = t.Elem
	return t
}

// A secretFile and a secretEnv say where a secret is. They refuse the secret itself, without repeating it.
type (
	secretFile string
	secretEnv  string
)

var (
	secretItself = regexp.MustCompile(`://|^[0-9a-zA-Z]{32}$`)
	variableName = regexp.MustCompile(`^[a-zA-Z_]\w*$`)
)

func (f *secretFile) DecodeField(v field.Value) {
	if *f = secretFile(v.Name()); secretItself.MatchString(string(*f)) {
		v.Faultf("must be the path of a file that holds the secret, and not the secret itself")
	}
}

func (e *secretEnv) DecodeField(v field.Value) {
	if *e = secretEnv(v.Name()); secretItself.MatchString(string(*e)) || !variableName.MatchString(string(*e)) {
		v.Faultf("must be the name of an environment variable that holds the secret, with no $, and not the secret itself")
	}
}

// Patterns are names of groups, in which a * stands for any text.
type Patterns []string

// Match reports whether any of the patterns is the whole of a name.
func (p Patterns) Match(group string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool { return matches(pattern, group) })
}

func matches(pattern, name string) bool {
	parts := strings.Split(pattern, "*")
	rest, ok := strings.CutPrefix(name, parts[0])
	if !ok || len(parts) == 1 {
		return ok && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if _, rest, ok = strings.Cut(rest, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, parts[len(parts)-1])
}

// warnUnmatched points out a misspelt name, which would otherwise be silence.
func (p Patterns) warnUnmatched(at field.Value, groups []*Group) {
	for _, pattern := range p {
		if len(groups) > 0 && !slices.ContainsFunc(groups, func(g *Group) bool { return matches(pattern, g.Policy.Name) }) {
			at.Warnf("no group in this file is named %.80q", pattern)
		}
	}
}

func (d destinations) read(groups []*Group) []notify.Destination {
	var all []notify.Destination
	for i, k := range d {
		destination := k.destination()
		destination.Name = fmt.Sprintf("notify[%d].%s", i, destination.Name)
		k.check()
		k.Groups.warnUnmatched(k.At("groups"), groups)
		all = append(all, destination)
	}
	return all
}

func (k destinationKeys) destination() notify.Destination {
	d := notify.Destination{After: k.After, Covers: k.Groups.Match}
	if k.Groups == nil {
		d.Covers = Patterns{"*"}.Match
	}
	switch s, p := k.Slack, k.PagerDuty; {
	case s != nil:
		d.Name, d.Events = "slack", []core.Event{core.EventResized, core.EventRepaired, core.EventFailing, core.EventDegraded, core.EventAtMax, core.EventRecovered}
		d.Receiver = notify.Slack{URL: notify.Secret{File: string(s.File), Env: string(s.Env)}}
	case p != nil:
		d.Name, d.Events = "pagerduty", []core.Event{core.EventFailing}
		d.Receiver = notify.PagerDuty{URL: p.URL.String(), Key: notify.Secret{File: string(p.File), Env: string(p.Env)}}
	default:
		d.Name, d.Events = "url", []core.Event{core.EventResized, core.EventRepaired, core.EventFailing, core.EventDegraded}
		d.Receiver = notify.CloudEvents{URL: k.At("url").Text(), TokenFile: k.TokenFile}
	}
	if k.Events != nil {
		d.Events = k.Events
	}
	return d
}

func (k destinationKeys) check() {
	wantsAny := func(events ...core.Event) bool {
		return slices.ContainsFunc(k.Events, func(e core.Event) bool { return slices.Contains(events, e) })
	}
	if k.URL != nil && k.URL.User != nil {
		k.At("url").Faultf("must not hold a password; put a bearer token in BELLOWS_NOTIFY_TOKEN")
	}
	if k.URL != nil && k.URL.Hostname() == "hooks.slack.com" && strings.HasPrefix(k.URL.Path, "/services/") {
		k.At("url").Warnf(`Slack refuses CloudEvents, and this URL is a secret; use "slack" with "url_file" or "url_env"`)
	}
	if k.URL == nil && k.TokenFile != "" {
		k.At("token_file").Faultf(`goes only with "url"`)
	}
	if k.URL != nil && k.After > 0 {
		k.At("after").Faultf(`goes only with "slack" or "pagerduty"`)
	}
	if k.PagerDuty != nil && wantsAny(core.EventResized, core.EventRepaired) {
		k.At("events").Faultf("PagerDuty takes only what can be resolved: failing, degraded and at-max")
	}
	if wantsAny(core.EventRecovered) && !wantsAny(core.EventFailing, core.EventDegraded, core.EventAtMax) {
		k.At("events").Faultf("recovered is the end of failing, degraded or at-max, so add one of those")
	}
}
