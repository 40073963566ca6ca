package config

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

type metricKeys struct {
	field.Place
	Metric         field.Value   `key:"metric,required" doc:"A [query](policy.md#queries), or the name of a metric that the resource knows, in percent."`
	Target         float64       `key:"target" oneof:"goal" above:"0" doc:"The average wanted on each unit. For a named metric it is above 1, and 'target' × (1 + 'tolerance') is below 100."`
	PerUnit        float64       `key:"per_unit" oneof:"goal" above:"0" doc:"Each unit's share of a total, such as a queue's depth."`
	OverloadBudget budget        `key:"overload_budget" doc:"The share of the load that may lie above 'target' or 'per_unit', such as '1%'. Bellows [forecasts the load and chooses the headroom](budgets.md)."`
	MaxOverloaded  minuteShare   `key:"max_overloaded" unset:"ten times 'overload_budget'" doc:"The share of the minutes in which any of that budget may be spent."`
	Tolerance      float64       `key:"tolerance" default:"0.1" min:"0" below:"1" hint:"it is a share of the size, so write 0.1 for 10%" doc:"Hold while the need is within this share of the size. A 'per_unit' need that stays above the size for 10 minutes is met all the same."`
	Window         time.Duration `key:"window" default:"5m" doc:"Shrink only to the highest proposal of this long."`
	GrowOnly       bool          `key:"grow_only" default:"false" doc:"Never shrink the group, and leave the other rules free to."`
	MaxAge         time.Duration `key:"max_age" default:"10m" above:"0" doc:"An older reading is [missing](policy.md#missing-data)."`
	concurrencyKey
}

func (c *Catalog) metricRule(name string, k *metricKeys, g *Group) (*policy.MetricRule, *cloud.Query) {
	r := &policy.MetricRule{Target: k.Target, PerUnit: k.PerUnit, Tolerance: k.Tolerance, Window: k.Window, GrowOnly: k.GrowOnly, MaxAge: k.MaxAge}
	switch {
	case k.Has("target") && k.Has("per_unit"):
		k.At("per_unit").Faultf(`cannot stand beside "target"; use target for an average per unit, or per_unit for a total`)
	case k.Has("per_unit"):
		r.PerUnit = cmp.Or(r.PerUnit, 1) // A value at fault must not also fault the group for having no way back from 0.
	case !k.Has("target"):
		k.Faultf(`needs "target" (an average per unit) or "per_unit" (a share of a total)`)
	}
	if k.Has("overload_budget") {
		k.applyBudget(r)
	} else if k.Has("max_overloaded") {
		k.At("max_overloaded").Faultf(`needs "overload_budget"`)
	}

	var query *cloud.Query
	if k.Metric.IsMap() {
		query = c.query(name, k, r, g)
	} else {
		query, r.Period = c.namedMetric(k.Metric, r.MaxAge, g.Resource)
		r.Percent, r.DoubtZero = true, k.Metric.Text() == "cpu" || k.Metric.Text() == "memory"
		checkPercentTarget(k.At("target"), r, k.At("tolerance").Faulted())
	}
	if k.Concurrency > 0 && r.Queue == nil && !k.Metric.Faulted() {
		k.At("concurrency").Faultf(`needs a source that tells which jobs are in flight, such as sqs; for any other queue, write a rule with "queue" and "max_wait"`)
	}
	if r.Period > r.MaxAge {
		k.Metric.Warnf("its period is longer than the rule's max_age, so each reading goes stale before the next; raise max_age")
	}
	return r, query
}

func (k *metricKeys) applyBudget(r *policy.MetricRule) {
	r.OverloadBudget, r.MaxOverloaded, r.Tolerance = float64(k.OverloadBudget), float64(k.MaxOverloaded), 0
	// The rule damps itself, so it has a window only if it asks for one.
	if !k.Has("window") {
		r.Window = 0
	}
	switch {
	case k.Has("per_unit") && k.Metric.Present() && !k.Metric.IsMap():
		k.At("overload_budget").Faultf(`with "per_unit" it needs a query of the offered load, such as requests; a named metric is an average that stops at 100, so give it a "target"`)
	case k.Has("tolerance"):
		k.At("tolerance").Warnf(`has no effect beside "overload_budget", which decides for itself when a resize is worth it; remove it`)
	}
}

func checkPercentTarget(target field.Value, r *policy.MetricRule, badTolerance bool) {
	switch top := r.Target * (1 + r.Tolerance); {
	case !target.Present():
	case r.Target <= 1:
		target.Faultf("a named metric is in percent, from 0 to 100; write %.4g if you mean %.4g%%", r.Target*100, r.Target*100)
	case top >= 100-1e-9 && !badTolerance:
		target.Faultf("with a tolerance of %g the group grows only above %.4g%%, and the metric stops at 100; lower the target or the tolerance", r.Tolerance, top)
	}
}

// A budget is a share of the load. It is written as 1%, or as a share that is too small to be a percentage without its sign.
type budget float64

const (
	minBudget, maxBudget = 0.00001, 0.25
	maxBareBudget        = 0.05
)

func (b *budget) DecodeField(v field.Value) {
	text, isPercent := strings.CutSuffix(strings.TrimSpace(v.Text()), "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if isPercent {
		share /= 100
	}
	switch {
	case err == nil && !isPercent && share > maxBareBudget && share <= 100*maxBudget:
		v.Faultf("needs a percent sign; write %g%% if you mean that share of the load", share)
	case err != nil || !(share >= minBudget && share <= maxBudget):
		v.Faultf("must be the share of the load that may go unserved, from 0.001%% to 25%%, such as 1%%")
	}
	*b = budget(share)
}

func (*budget) DescribeField() field.Type {
	return field.Type{
		Kind: field.KindText, Pattern: `^\s*\+?[0-9.]+([eE][-+]?[0-9]+)?\s*%?\s*$`,
		Min: &field.Bound{Value: minBudget, Text: "0.001%"}, Max: &field.Bound{Value: maxBudget, Text: "25%"},
	}
}

// A minuteShare is a share of the time, written as a percentage.
type minuteShare float64

const minMinuteShare = 0.0001

func (m *minuteShare) DecodeField(v field.Value) {
	text, isPercent := strings.CutSuffix(strings.TrimSpace(v.Text()), "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if *m = minuteShare(percent / 100); err != nil || !isPercent || !(*m >= minMinuteShare && *m <= 1) {
		v.Faultf("must be a share of the minutes with its percent sign, from 0.01%% to 100%%, such as 5%%")
	}
}

func (*minuteShare) DescribeField() field.Type {
	return field.Type{
		Kind: field.KindText, Pattern: `^\s*\+?[0-9.]+([eE][-+]?[0-9]+)?\s*%\s*$`,
		Min: &field.Bound{Value: minMinuteShare, Text: "0.01%"}, Max: &field.Bound{Value: 1, Text: "100%"},
	}
}

// namedPeriod is the period asked of a resource's named metrics.
const namedPeriod = time.Minute

type queryKeys struct {
	Source string          `key:"source,required" doc:"Where the metric is read. Each source has keys of its own: see [AWS](aws.md), [Google](gcp.md), [OpenStack](openstack.md) and [Prometheus](prometheus.md). 'group' reads [another group](queues.md#groups-that-watch-groups)."`
	Type   cloud.QueryType `key:"type" default:"gauge" choices:"gauge,delta_per_second,delta_per_minute" doc:"A delta turns a counter into a rate."`
	Period time.Duration   `key:"period" default:"1m" above:"0" doc:"The length of one reading."`
	Reduce cloud.Reducer   `key:"reduce" choices:"sum,mean,max,min" doc:"How several series become one. Several series without it are a failed query."`
}

// query returns the query of a rule's metric, or nil, and tells r what its source implies.
func (c *Catalog) query(name string, rule *metricKeys, r *policy.MetricRule, g *Group) *cloud.Query {
	m := rule.Metric.Map()
	k := field.DecodeKeys[queryKeys](m)
	r.Period = k.Period
	options := cloud.QueryOptions{Type: k.Type, Period: k.Period, Reduce: k.Reduce, MaxAge: r.MaxAge}
	source, ok := lookUp(m, "source", k.Source, c.sources)
	switch {
	case !ok:
		return nil
	case source.IsQueue:
		r.Queue = &policy.QueueRule{Concurrency: rule.Concurrency}
	case source.Name == groupSource:
		if r.OfGroup, g.Watches[name] = true, c.watch(m, options, g.Policy.Name); rule.Has("target") {
			rule.At("target").Faultf(`another group's units are a total, and no average; use "per_unit"`)
		}
		return nil
	}
	query := c.open(source, m, options, g.Resource)
	if query != nil {
		r.Period = query.Period()
	}
	return query
}

// open reads the keys that are a source's own. It returns nil for a query that cannot be read here.
func (c *Catalog) open(source cloud.Source, m *field.Map, options cloud.QueryOptions, resource *cloud.Resource) *cloud.Query {
	if !c.inline {
		query := source.Parse(m, options, resource)
		if c.masked && source.NeedsSecret {
			return nil
		}
		return query
	}
	// The source is never read, so its keys need only be spelt right.
	keys := source.Keys()
	for _, key := range keys.AllKeys() {
		m.Get(key.Name)
	}
	return nil
}

// metricNames returns the names that a rule may use where the kind is not known, as in a scenario.
func metricNames(kinds []cloud.Kind) []string {
	names := []string{"cpu", "load_balancer", "memory"}
	for _, kind := range kinds {
		for _, metric := range kind.Metrics {
			names = append(names, metric.Name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func (c *Catalog) namedMetric(v field.Value, maxAge time.Duration, resource *cloud.Resource) (*cloud.Query, time.Duration) {
	name := v.Name()
	if resource == nil {
		if known := metricNames(slices.Collect(maps.Values(c.kinds))); !slices.Contains(known, name) {
			v.Faultf("unknown metric %q; %s", name, field.Suggest(name, known))
		}
		return nil, namedPeriod
	}
	metrics := resource.Metrics(cloud.QueryOptions{Type: cloud.Gauge, Period: namedPeriod, MaxAge: maxAge})
	query, ok := metrics[name]
	if !ok {
		v.Faultf("%s has no metric named %q, so write a query with a source; or %s",
			resource.Identity().Kind, name, field.Suggest(name, slices.Sorted(maps.Keys(metrics))))
		return nil, namedPeriod
	}
	return query, query.Period()
}
