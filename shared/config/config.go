// Package config loads the policy file, or one group alone, with the kinds and sources that the given providers offer.
package config

import (
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/internal/notify"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

type fileKeys struct {
	field.Place
	Version      version             `key:"version" default:"1" doc:"The version of this format. There is no other."`
	Groups       byName[field.Value] `key:"groups" doc:"The [groups](policy.md#groups), by name. No two may have one resource. More can be [in the store](groups.md)."`
	Notify       destinations        `key:"notify" doc:"The [destinations](monitoring.md#notifications) of resizes and failures: one, or a list."`
	GroupMetrics Patterns            `key:"group_metrics" doc:"The groups for which a function [publishes metrics](monitoring.md#a-functions-metrics) of their own. A '*' stands for any text."`
	History      struct {
		Keep time.Duration `key:"keep" default:"30d" above:"0" doc:"How long decisions are kept."`
	} `key:"history" doc:"The record of decisions: see [operations](operations.md)."`
	StoredGroups limitKeys        `key:"stored_groups" doc:"[What a stored group may name](groups.md#limits), unless it is a team's."`
	Teams        byName[teamKeys] `key:"teams" doc:"A server's [teams](groups.md#teams), by name."`
}

const noGroups = "there are no groups, so nothing will be scaled but the groups in the store"

type version int

func (*version) DecodeField(v field.Value) {
	if field.Decode[float64](v) != 1 {
		v.Faultf("this Bellows reads version 1 only")
	}
}

func (*version) DescribeField() field.Type {
	only := &field.Bound{Value: 1, Text: "1"}
	return field.Type{Kind: field.KindInteger, Min: only, Max: only}
}

// A Config is a loaded policy file.
type Config struct {
	// Groups are in the file's order.
	Groups []*Group
	Notify []notify.Destination
	// GroupMetrics are the groups for which a function publishes metrics of their own.
	GroupMetrics Patterns
	// Keep is how long history is kept. Zero keeps it for ever.
	Keep     time.Duration
	Chores   []cloud.Chore
	Warnings []field.Fault
	// Catalog parses further groups as if they stood in this file.
	Catalog *Catalog

	Teams  map[string]Team
	Tokens map[Digest]Token

	// limits are by team. Those under "" are for a stored group that belongs to none.
	limits map[string]limits
	text   []byte
}

// A Group is a policy bound to the things that it reads and resizes.
type Group struct {
	Policy   policy.Group
	Resource *cloud.Resource
	// Queries are by rule name.
	Queries map[string]*cloud.Query
	// Watches stand in for the queries of the rules that read another group.
	Watches map[string]Watch
	// Fingerprint changes when the group's part of the file does, or a default that it takes from another part.
	Fingerprint string
	Stored      Stored
	// Fault is set for what Refused returns.
	Fault error

	resourceKeys field.Place
}

// Load reads the policy file at path, and does no other I/O. If the file can be
// read but does not load, the error is a field.Faults with every fault.
func Load(path string, providers ...cloud.Provider) (*Config, error) {
	file, err := field.Read(path)
	if err != nil {
		return nil, err
	}
	return load(path, file, providers, false)
}

// Parse is Load for a file that is already in memory.
func Parse(name string, data []byte, providers ...cloud.Provider) (*Config, error) {
	file, err := field.Parse(name, data)
	if err != nil {
		return nil, err
	}
	return load(name, file, providers, false)
}

// Group returns the named group, or nil.
func (c *Config) Group(name string) *Group {
	for _, g := range c.Groups {
		if g.Policy.Name == name {
			return g
		}
	}
	return nil
}

func load(name string, file *field.File, providers []cloud.Provider, masked bool) (*Config, error) {
	documents := file.Documents()
	if len(documents) == 0 {
		return nil, field.Faults{{File: name, Message: `the file is empty; it needs a "groups" key`}}
	}
	for _, extra := range documents[1:] {
		extra.Faultf(`a policy is one YAML document; move these groups above the "---"`)
	}
	root := documents[0].Map()
	k := field.DecodeKeys[fileKeys](root)
	c := &Config{Keep: k.History.Keep, Catalog: newCatalog(root, providers)}
	c.Catalog.masked = masked
	c.limits = map[string]limits{"": {k.StoredGroups.withDefaults(defaultLimits), "stored_groups"}}
	c.addTeams(k.Teams)
	for _, entry := range k.Groups {
		c.Groups = append(c.Groups, c.Catalog.group(entry.Name, entry.Value))
	}
	if len(c.Groups) == 0 && len(c.Teams) == 0 && !k.Has("stored_groups") {
		k.At("groups").Warnf(noGroups)
	}
	c.Notify, c.GroupMetrics = k.Notify.read(c.Groups), k.GroupMetrics
	c.Catalog.finish(c.Groups)
	checkWatches(c.Groups)
	if err := file.Err(); err != nil {
		return nil, err
	}
	c.Warnings, c.Chores, c.text = file.Warnings(), c.Catalog.chores(c.Groups), documents[0].JSON(nil, nil)
	return c, nil
}

// A Source supplies the groups that an engine runs.
type Source interface {
	// Current does no I/O, and returns the same pointer until something changes.
	Current() *Config
}

// Current makes a Config a Source that never changes.
func (c *Config) Current() *Config { return c }

// A File is a Source that takes each new version of a policy file.
type File struct{ atomic.Pointer[Config] }

// NewFile returns a source whose first version is c.
func NewFile(c *Config) *File {
	f := &File{}
	f.Store(c)
	return f
}

// Current returns the version that was stored last.
func (f *File) Current() *Config { return f.Load() }

const maxNameBytes = 255

// byName is a map of groups, rules or schedules.
type byName[T any] field.Named[T]

// DecodeField warns of a null. Terraform writes one for an entry that is turned off, but a lost body looks the same.
func (n *byName[T]) DecodeField(v field.Value) {
	m := v.Map()
	for name, body := range m.All() {
		checkName(body, name)
		*n = append(*n, field.Entry[T]{Name: name, Value: field.Decode[T](body), At: body})
	}
	if empty := len(m.Keys()) - len(*n); empty > 0 {
		v.Warnf("%d of these have no body or are null, and are left out", empty)
	}
}

func (*byName[T]) DescribeField() field.Type { return field.Describe[field.Named[T]]() }

// checkName keeps names fit to be keys in every store, and to be printed.
func checkName(v field.Value, name string) {
	switch {
	case strings.TrimSpace(name) == "" || strings.ContainsFunc(name, unicode.IsControl):
		v.Faultf("a name must not be blank or hold control characters")
	case len(name) > maxNameBytes:
		v.Faultf("a name must be at most %d bytes long", maxNameBytes)
	}
}
