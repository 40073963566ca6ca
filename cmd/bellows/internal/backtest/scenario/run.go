package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/engine"
	"github.com/bellows-autoscaler/bellows/shared/event"
	"github.com/bellows-autoscaler/bellows/shared/policy"
	"github.com/bellows-autoscaler/bellows/shared/store/memory"
)

// A Failure is a check that did not hold.
type Failure struct {
	Line int `json:"line"`
	// At is the time since the start, in seconds.
	At float64 `json:"at_seconds"`
	// Check is "expect" or "resizes".
	Check string `json:"check"`
	Want  int    `json:"want"`
	// Bound says which end of a range Want is. It is empty for an exact check.
	Bound policy.Comparison `json:"bound,omitempty"`
	Got   int               `json:"got"`
	// Result is that of the evaluation before the check.
	Result core.Entry `json:"result"`
	// LastResize is the latest resize before that evaluation.
	LastResize *core.Entry `json:"last_resize,omitempty"`
}

// Expected puts what was wanted into words, such as "30" or "at least 30".
func (f Failure) Expected() string {
	return map[policy.Comparison]string{policy.AtLeast: "at least ", policy.AtMost: "at most "}[f.Bound] + strconv.Itoa(f.Want)
}

// Run plays the timeline and returns its failed checks.
func (s *Scenario) Run(ctx context.Context) ([]Failure, error) {
	w := &world{now: s.start, size: s.size, grain: s.grain, maxRunning: policy.MaxSize, metrics: map[string]metric{}}
	var result core.Entry
	var lastResize *core.Entry
	e := engine.New(s.bind(w), memory.New(), engine.Options{
		Now: func() time.Time { return w.now }, Unpaced: true,
		OnResult: func(r core.Entry) {
			if result.Outcome == core.Resized {
				lastResize = new(result)
			}
			result = r
		},
	})

	var failures []Failure
	var nextTick time.Duration
	for _, entry := range s.timeline {
		for ; nextTick <= entry.at && ctx.Err() == nil; nextTick += time.Minute {
			if nextTick < entry.at {
				w.now = s.start.Add(nextTick)
				e.Tick(ctx)
			}
		}
		w.now = s.start.Add(entry.at)
		if err := s.apply(ctx, e, w, entry); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", s.File, entry.line, err)
		}
		check := func(name string, want *intRange, got int) {
			if want == nil || got >= want.atLeast && got <= want.atMost {
				return
			}
			f := Failure{entry.line, entry.at.Seconds(), name, want.atLeast, policy.AtLeast, got, result, lastResize}
			if want.atLeast == want.atMost {
				f.Bound = ""
			} else if got > want.atMost {
				f.Want, f.Bound = want.atMost, policy.AtMost
			}
			failures = append(failures, f)
		}
		check("expect", entry.expect, w.size)
		check("resizes", entry.resizes, w.resizes)
	}
	return failures, nil
}

// apply changes the world as the entry says, and evaluates the group once.
func (s *Scenario) apply(ctx context.Context, e *engine.Engine, w *world, entry entry) error {
	maps.Copy(w.metrics, entry.metrics)
	w.size = *cmp.Or(entry.size, &w.size)
	w.maxRunning = *cmp.Or(entry.running, &w.maxRunning)
	w.lingering = *cmp.Or(entry.lingering, &w.lingering)
	if entry.override != nil {
		if _, err := e.Override(ctx, s.group.Policy.Name, entry.override); err != nil {
			return err
		}
	}
	if entry.alarm != nil {
		report, err := e.Handle(ctx, event.Payload{Alarms: []event.Alarm{*entry.alarm}})
		if err != nil || len(report.Results) > 0 {
			return err
		}
	}
	e.Tick(ctx)
	return ctx.Err()
}

// bind returns the scenario's group with the world in place of its cloud.
func (s *Scenario) bind(w *world) *config.Config {
	w.identity = cloud.Identity{Kind: "scenario", Name: s.group.Policy.Name, Key: "scenario"}
	if s.group.Resource != nil {
		w.identity = s.group.Resource.Identity()
	}
	g := &config.Group{Policy: s.group.Policy, Fingerprint: s.group.Fingerprint, Resource: cloud.StandIn(w, nil), Queries: map[string]*cloud.Query{}}
	g.Policy.Rules = slices.Clone(g.Policy.Rules)
	for i, rule := range g.Policy.Rules {
		if rule.Metric == nil {
			continue
		}
		// The policy keeps only as much history as its longest reading needs.
		m := *rule.Metric
		for _, entry := range s.timeline {
			m.Period = max(m.Period, entry.metrics[rule.Name].reading.Period)
		}
		g.Policy.Rules[i].Metric, g.Queries[rule.Name] = &m, cloud.NewQuery("scenario", query{w, rule.Name, m.Period}, nil)
	}
	return &config.Config{Groups: []*config.Group{g}}
}

// A world is a scenario's clock, resource and metrics.
type world struct {
	identity              cloud.Identity
	now                   time.Time
	size, grain           int
	maxRunning, lingering int
	resizes               int
	metrics               map[string]metric
}

func (w *world) Identity() cloud.Identity { return w.identity }

func (w *world) Observe(context.Context, cloud.View) (cloud.Observation, error) {
	return cloud.Observation{Size: w.size, Running: max(min(w.size, w.maxRunning), w.lingering), Grain: w.grain, Consistent: true}, nil
}

func (w *world) Resize(_ context.Context, order cloud.Order) (cloud.Memory, error) {
	w.size = order.Size
	w.resizes++
	return nil, nil
}

type query struct {
	world  *world
	rule   string
	period time.Duration
}

func (q query) Period() time.Duration { return q.period }

func (q query) Read(_ context.Context, now time.Time) (policy.Reading, error) {
	m := q.world.metrics[q.rule]
	if m.broken {
		return policy.Reading{}, errors.New("the query failed")
	}
	if m.fresh {
		return dated(m.reading, now), nil
	}
	return m.reading, nil
}
