package config

import (
	"cmp"
	"maps"
	"time"

	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

type queueRuleKeys struct {
	field.Place
	Queue   field.Value   `key:"queue,required" doc:"The [queue](queues.md#queues) whose jobs the group's units run."`
	MaxWait time.Duration `key:"max_wait,required" min:"1s" doc:"The longest that a job should wait until a worker takes it."`
	concurrencyKey
	JobTime  time.Duration `key:"job_time" min:"1ms" unset:"learnt" doc:"The mean time of a job."`
	Headroom float64       `key:"headroom" default:"1" min:"0" max:"100" doc:"Scales the spare slots. With more, fewer jobs are late, and above 1 jobs are also kept waiting less."`
	Window   time.Duration `key:"window" unset:"'3m'; '1m' if 'max_wait' is over twice 'warmup'" doc:"Shrink only to the highest proposal of this long."`
	MaxAge   time.Duration `key:"max_age" default:"10m" above:"0" doc:"An older reading is [missing](policy.md#missing-data)."`
}

type concurrencyKey struct {
	Concurrency int `key:"concurrency" min:"1" max:"1000000" unset:"learnt" doc:"On a queue: the jobs that one unit runs at once. [Busy workers stay](queues.md#busy-workers-stay)."`
}

// fromQueries is the source of a queue that no provider knows.
const fromQueries = "queries"

type queueKeys struct {
	Source string `key:"source" default:"queries" doc:"The kind of queue. Each has keys of its own."`
}

type queriesKeys struct {
	field.Place `doc:"Any queue, through a query for each of its figures."`
	Waiting     field.Value `key:"waiting,required" doc:"A [query](policy.md#queries) of the jobs that no worker has taken. Without 'in_flight', count those that are running too."`
	InFlight    field.Value `key:"in_flight" doc:"A query of the jobs that workers have taken and not finished."`
	Arrivals    field.Value `key:"arrivals" doc:"A query of the jobs that arrive each second. For a counter, set its 'type' to 'delta_per_second'."`
	Completions field.Value `key:"completions" doc:"The same for the jobs that finish. Either rate follows from the other, but both are more exact."`
}

func (c *Catalog) queueRule(k *queueRuleKeys, g *Group) (*policy.MetricRule, *cloud.Query) {
	r := &policy.MetricRule{Window: k.Window, MaxAge: k.MaxAge, Period: namedPeriod, Queue: &policy.QueueRule{
		// A value at fault must not also fault the group for having no way back from 0.
		MaxWait: cmp.Or(k.MaxWait, time.Second), Concurrency: k.Concurrency, JobTime: k.JobTime, Headroom: k.Headroom,
	}}
	if !k.Has("window") {
		// Where a job can wait for a boot, a unit that goes too soon makes none late.
		if r.Window = 3 * time.Minute; k.MaxWait > 2*g.Policy.Warmup {
			r.Window = time.Minute
		}
	}
	m := k.Queue.Map()
	name := field.DecodeKeys[queueKeys](m).Source
	if name == fromQueries {
		return r, c.queueOfQueries(field.DecodeKeys[queriesKeys](m), k, g.Resource)
	}
	queues := maps.Clone(c.sources)
	maps.DeleteFunc(queues, func(_ string, s cloud.Source) bool { return !s.IsQueue })
	if _, known := c.sources[name]; known && !queues[name].IsQueue {
		m.Get("source").Faultf(`%s is a source of metrics, and no queue; put a query under each of "waiting", "in_flight" and "arrivals"`, name)
	}
	source, ok := lookUp(m, "source", name, queues)
	if !ok {
		return r, nil
	}
	return r, c.open(source, m, cloud.QueryOptions{Type: cloud.Gauge, Period: namedPeriod, MaxAge: k.MaxAge, WithRates: true}, g.Resource)
}

func (c *Catalog) queueOfQueries(k queriesKeys, rule *queueRuleKeys, resource *cloud.Resource) *cloud.Query {
	part := func(v field.Value, isRate bool) *cloud.Query {
		if !v.Present() {
			return nil
		}
		m := v.Map()
		query := field.DecodeKeys[queryKeys](m)
		source, ok := lookUp(m, "source", query.Source, c.sources)
		switch {
		case !ok:
			return nil
		case source.IsQueue || source.Name == groupSource:
			m.Get("source").Faultf("%s cannot give one figure of a queue; use a source of metrics, such as prometheus", source.Name)
		case !isRate && query.Type != cloud.Gauge:
			m.Get("type").Faultf("a number of jobs is no counter; remove the type")
		case query.Type == cloud.DeltaPerMinute:
			query.Type = cloud.DeltaPerSecond // Both say that the metric is a counter.
		}
		return c.open(source, m, cloud.QueryOptions{Type: query.Type, Period: query.Period, Reduce: query.Reduce, MaxAge: rule.MaxAge}, resource)
	}
	q := cloud.Queue{
		Jobs: part(k.Waiting, false), OnlyWaiting: true, InFlight: part(k.InFlight, false),
		Arrivals: part(k.Arrivals, true), Completions: part(k.Completions, true),
	}
	switch {
	case c.inline || !k.Waiting.Present():
	case !k.InFlight.Present() && rule.Concurrency == 0:
		k.Warnf(`without "in_flight" each unit is taken to run one job at a time; add that query, or set "concurrency"`)
	case !k.Arrivals.Present() && !k.Completions.Present() && rule.JobTime == 0:
		k.Warnf(`without "arrivals" or "completions" the job time is learnt only while the queue shrinks; add either, or set "job_time"`)
	}
	if q.Jobs == nil {
		return nil
	}
	return q.Query()
}

// describeQueue returns every key of a queue, given those of a query.
func describeQueue(doc string, query field.Type, sources []cloud.Source) field.Type {
	queue, queries := field.Describe[queueKeys](), field.Describe[queriesKeys]()
	for i := range queries.Keys {
		query.Doc = queries.Keys[i].Doc
		queries.Keys[i].Type = query
	}
	queue.Doc, queue.Selector = doc, "source"
	for _, source := range sources {
		if source.IsQueue {
			queue.Variants = append(queue.Variants, field.Variant{Name: source.Name, Type: source.Keys()})
		}
	}
	queue.Variants = append(queue.Variants, field.Variant{Name: fromQueries, Type: queries})
	return queue
}
