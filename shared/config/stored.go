package config

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/members"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// Stored is what a store knows of a group, beside its definition. It is zero for a group of the policy file.
type Stored struct {
	// Generation is higher for each later change to any of the store's groups.
	Generation int
	Team       string
	// Ending is set while the group is being deleted.
	Ending members.Ending
}

// With returns the policy with these groups in place of its own.
func (c *Config) With(groups []*Group) *Config {
	next := *c
	next.Groups, next.Chores = groups, c.Catalog.chores(groups)
	next.Warnings = slices.DeleteFunc(slices.Clone(c.Warnings), func(w field.Fault) bool { return w.Message == noGroups && len(groups) > 0 })
	return &next
}

// Refused returns what runs in place of a group that must not. Each of its evaluations fails with the
// fault, so it is reported as any failing group is, and its resource is left as it is.
func Refused(name string, resource cloud.Identity, fingerprint string, fault error) *Group {
	return &Group{
		Policy: policy.Group{Name: name, Mode: policy.Active}, Fingerprint: fingerprint, Fault: fault,
		Resource: cloud.StandIn(refusal{resource, cloud.Refuse(fault)}, nil),
	}
}

type refusal struct {
	resource cloud.Identity
	fault    error
}

func (r refusal) Identity() cloud.Identity { return r.resource }

func (r refusal) Observe(context.Context, cloud.View) (cloud.Observation, error) {
	return cloud.Observation{}, r.fault
}

func (r refusal) Resize(context.Context, cloud.Order) (cloud.Memory, error) { return nil, r.fault }

// Text returns the policy file as JSON, with its secrets.
func (c *Config) Text() []byte { return c.text }

// Public returns the policy file as JSON, with a mask for each secret.
func (c *Config) Public() ([]byte, error) {
	_, root, err := parseOne("", c.text)
	if err != nil {
		return nil, err
	}
	return root.JSON(new(describe(c.Catalog.catalogs)), masked), nil
}

// Offers names the kinds and the sources that the policy's groups may use.
func (c *Config) Offers() []string {
	return append(slices.Sorted(maps.Keys(c.Catalog.kinds)), slices.Sorted(maps.Keys(c.Catalog.sources))...)
}

// ParsePublic reads what another process's Public and Offers returned. A query whose source needs a secret of that policy's is left out.
func ParsePublic(name string, data []byte, offers []string, providers ...cloud.Provider) (*Config, error) {
	file, err := field.Parse(name, data)
	if err != nil {
		return nil, err
	}
	c, err := load(name, file, providers, true)
	if err == nil && offers != nil {
		maps.DeleteFunc(c.Catalog.kinds, func(name string, _ cloud.Kind) bool { return !slices.Contains(offers, name) })
		maps.DeleteFunc(c.Catalog.sources, func(name string, _ cloud.Source) bool { return !slices.Contains(offers, name) })
	}
	return c, err
}

// Unknown stands for the policy of a deployment of which nothing is known. It has no groups, and takes any that some deployment could.
func Unknown(providers ...cloud.Provider) *Config {
	var keys []string
	for _, catalog := range cloud.Catalogs(providers...) {
		keys = append(keys, catalog.Placeholder)
	}
	c, err := ParsePublic("", []byte(cmp.Or(strings.TrimSpace(strings.Join(keys, "\n")), "{}")), nil, providers...)
	if err != nil {
		panic("config: a provider's placeholder is wrong: " + err.Error())
	}
	c.limits[""], c.Keep = limits{limitKeys: noLimits}, 0
	return c
}

// A Definition is one group of a file, as JSON.
type Definition struct {
	Name string
	JSON []byte
}

// ReadDefinitions reads a file that has only the key "groups", for any deployment. Its error is a field.Faults if the file can be read.
func ReadDefinitions(name string, data []byte, providers ...cloud.Provider) ([]Definition, error) {
	file, root, err := parseOne(name, data)
	if err != nil {
		return nil, err
	}
	m, catalog := root.Map(), Unknown(providers...).Catalog
	for _, key := range describe(catalog.catalogs).Keys {
		if v := m.Get(key.Name); v.Present() && key.Name != "groups" && key.Name != "version" {
			v.Faultf(`belongs in the deployment's policy file; a file of stored groups has only "groups"`)
		}
	}
	field.Decode[version](m.Get("version"))
	var definitions []Definition
	var groups []*Group
	for _, entry := range field.Decode[byName[field.Value]](m.Require("groups")) {
		groups = append(groups, catalog.group(entry.Name, entry.Value))
		definitions = append(definitions, Definition{entry.Name, entry.Value.JSON(nil, nil)})
	}
	catalog.finish(groups)
	return definitions, file.Err()
}
