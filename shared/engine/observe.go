package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/internal/batch"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

const (
	observeTimeout = 20 * time.Second
	// queryTimeout is shorter, since a dead metric source must not hold up an alarm for long.
	queryTimeout = 10 * time.Second
	// learningSpan is the history from which a new overload budget learns. CloudWatch
	// and Prometheus both keep one-minute points for 15 days.
	learningSpan = 14 * 24 * time.Hour
)

// observe waits for the group's reads, which it begins if the caller has not. If the
// resource proves to be another than the record's, it returns that resource's record.
func (e *Engine) observe(ctx context.Context, g *group, stored *snapshot, reading *reads) (*snapshot, *core.Observed, error) {
	if err := stored.GivesWay(g.definition(), e.now()); err != nil {
		return nil, nil, err
	}
	if reading == nil {
		plan := e.planReads()
		reading = plan.add(g, &stored.Record, false)
		plan.start(ctx)
	}
	o := reading.wait()
	if o.Err != nil || stored.Linked(&g.fixed, o.Key(&g.fixed)) {
		return stored, o, nil
	}
	linked, err := e.link(ctx, g, o.Key(&g.fixed))
	if errors.Is(err, core.ErrSharedResource) {
		o.Err, o.Problems = err, append(o.Problems, err.Error())
		return stored, o, nil
	}
	o.Outdated = stored.MustObserveAgain(&g.fixed)
	return linked, o, err
}

// A readPlan gathers the reads of many groups, so that they can share calls.
type readPlan struct {
	engine    *Engine
	began     time.Time
	resources batch.Calls[cloud.Viewed[*cloud.Resource], cloud.Observation]
	queries   batch.Calls[*cloud.Query, policy.Reading]
	retries   batch.Calls[*cloud.Query, policy.Reading]
	alarms    batch.Calls[string, *cloud.AlarmAnswer]
	histories batch.Calls[*policy.Rule, struct{}]
	// asked holds the alarms already planned, by batch key and name.
	asked map[[2]string]*batch.Future[*cloud.AlarmAnswer]
}

// reads are those of one evaluation, under way.
type reads struct {
	group     *group
	observed  core.Observed
	resource  *batch.Future[cloud.Observation]
	histories []*batch.Future[struct{}]
	// readings and answers are in the order of the group's rules and alarms. One that is not asked for is nil.
	readings []*batch.Future[policy.Reading]
	answers  []*batch.Future[*cloud.AlarmAnswer]
}

func (e *Engine) planReads() *readPlan {
	return &readPlan{engine: e, began: e.now(), asked: map[[2]string]*batch.Future[*cloud.AlarmAnswer]{}}
}

func (p *readPlan) start(ctx context.Context) {
	limits := &p.engine.limits
	p.resources.Start(ctx, limits, observeTimeout)
	p.queries.Start(ctx, limits, queryTimeout)
	p.retries.Retry(ctx, limits, queryTimeout)
	p.alarms.Start(ctx, limits, queryTimeout)
	p.histories.Start(ctx, limits, queryTimeout)
}

// add plans a group's reads. Its record must have been loaded before the plan was begun.
// Without allAlarms, the cloud is asked only about those that have an unverified event.
func (p *readPlan) add(g *group, r *core.Record, allAlarms bool) *reads {
	planned := &reads{
		group:    g,
		observed: core.Observed{Began: p.began, Asked: p.began, Epoch: r.Epoch, State: r.State},
		resource: p.addResource(g.Resource, r.View(&g.fixed, p.began)),
		readings: make([]*batch.Future[policy.Reading], len(g.Policy.Rules)),
		answers:  make([]*batch.Future[*cloud.AlarmAnswer], len(g.fixed.Alarms)),
	}
	for i := range g.Policy.Rules {
		rule := &g.Policy.Rules[i]
		if query := p.engine.Query(g.Group, rule.Name); query != nil {
			hung := timedOut(r.Latest, rule.Name)
			planned.readings[i] = p.addQuery(query, hung)
			if !hung && query.HasHistory() && r.State.WantsHistory(rule) {
				planned.histories = append(planned.histories, p.addHistory(g, rule, query))
			}
		}
	}
	alarms := g.Resource.Alarms()
	if planned.observed.Askable = alarms != nil; alarms == nil {
		return planned
	}
	for i, name := range g.fixed.Alarms {
		unverified := r.State.UnverifiedAt(name)
		if allAlarms || !unverified.IsZero() {
			planned.answers[i] = p.addAlarm(alarms, name)
		}
		// The event was stored before asking began, whatever its receiver's clock said.
		if unverified.After(planned.observed.Asked) {
			planned.observed.Asked = unverified
		}
	}
	return planned
}

func (p *readPlan) addResource(r *cloud.Resource, view cloud.View) *batch.Future[cloud.Observation] {
	type viewed = cloud.Viewed[*cloud.Resource]
	return p.resources.Add(r.Batch, viewed{Resource: r, View: view}, func(ctx context.Context, all []viewed) []cloud.Result[cloud.Observation] {
		now := p.engine.now() // The call may have waited for others to end.
		for i := range all {
			all[i].View.Now = now
		}
		return cloud.ObserveAll(ctx, all)
	})
}

// timedOut reports whether the rule's query got no answer in an evaluation, which may be nil.
func timedOut(result *core.Entry, rule string) bool {
	return result != nil && result.Decision != nil && slices.ContainsFunc(result.Decision.Proposals, func(p policy.Proposal) bool {
		return p.Rule == rule && strings.Contains(p.Failure, context.DeadlineExceeded.Error())
	})
}

func (p *readPlan) addQuery(q *cloud.Query, hung bool) *batch.Future[policy.Reading] {
	calls := &p.queries
	if hung {
		calls = &p.retries
	}
	return calls.Add(q.Batch, q, func(ctx context.Context, all []*cloud.Query) []cloud.Result[policy.Reading] {
		return cloud.ReadAll(ctx, all, p.engine.now())
	})
}

// addAlarm's future is nil for an alarm that the cloud does not know.
func (p *readPlan) addAlarm(reader cloud.AlarmReader, name string) *batch.Future[*cloud.AlarmAnswer] {
	shared := reader.Batch()
	key := [2]string{shared.Key, name}
	if p.asked[key] == nil {
		p.asked[key] = p.alarms.Add(shared, name, func(ctx context.Context, names []string) []cloud.Result[*cloud.AlarmAnswer] {
			answers, err := reader.ReadAlarms(ctx, names)
			results := make([]cloud.Result[*cloud.AlarmAnswer], len(names))
			for i, name := range names {
				results[i].Err = err
				if answer, ok := answers[name]; ok {
					results[i].Value = &answer
				}
			}
			return results
		})
	}
	return p.asked[key]
}

// wait returns once every read has ended, which each does within its time-out.
func (r *reads) wait() *core.Observed {
	o := &r.observed
	if o.Resource, o.Err = r.resource.Wait(); o.Err != nil {
		o.Problems = append(o.Problems, "reading the resource: "+o.Err.Error())
	} else if o.Resource.Problem != "" {
		o.Problems = append(o.Problems, o.Resource.Problem)
	}
	o.Readings = make(map[string]policy.Reading, len(r.readings))
	for i, rule := range r.group.Policy.Rules {
		if pending := r.readings[i]; pending != nil {
			reading, err := pending.Wait()
			if err != nil {
				reading = policy.Reading{Failure: core.Clip(err.Error())}
				o.Problems = append(o.Problems, fmt.Sprintf("rule %s: %s", rule.Name, reading.Failure))
			}
			reading.Time = reading.Time.Round(0).UTC()
			o.Readings[rule.Name] = reading
		}
	}
	if err := r.waitForAlarms(); err != nil {
		o.Problems = append(o.Problems, "reading alarms: "+err.Error())
	}
	for _, history := range r.histories {
		_, _ = history.Wait() // It logs its own failure.
	}
	return o
}

func (r *reads) waitForAlarms() (failure error) {
	o := &r.observed
	for i, name := range r.group.fixed.Alarms {
		if !o.Askable {
			o.Answers = append(o.Answers, core.Answer{Name: name})
		} else if pending := r.answers[i]; pending != nil {
			if said, err := pending.Wait(); err != nil {
				failure = err
			} else {
				o.Answers = append(o.Answers, core.Answer{Name: name, AlarmAnswer: said})
			}
		}
	}
	return failure
}

// addHistory plans that a rule learns from its metric's history.
func (p *readPlan) addHistory(g *group, rule *policy.Rule, query *cloud.Query) *batch.Future[struct{}] {
	alone := cloud.Batch{Key: "history " + query.Batch.Key, Limit: 1}
	return p.histories.Add(alone, rule, func(ctx context.Context, _ []*policy.Rule) []cloud.Result[struct{}] {
		// The rule is safe without its history, so this is no failure of the group.
		if err := p.engine.learn(ctx, g, rule, query, p.began); err != nil {
			p.engine.options.Log.WarnContext(ctx, "a rule did not learn from its metric's history", "group", g.name, "rule", rule.Name, "error", core.Clip(err.Error()))
		}
		return make([]cloud.Result[struct{}], 1)
	})
}

// learn stores what the rule learns from its history, in a write of its own. The
// evaluation under way then meets a conflict, and decides from the new state.
func (e *Engine) learn(ctx context.Context, g *group, rule *policy.Rule, query *cloud.Query, now time.Time) error {
	history, err := pastReadings(ctx, g, rule, query, now)
	if err != nil {
		return err
	}
	stored, err := e.load(ctx, g)
	if err != nil {
		return err
	}
	// On a busy or small machine, learning can outlast any deadline, so it comes before the write's begins.
	learnt := stored.State.WithHistory(&g.Policy, rule, history, now)
	_, err = e.commit(context.WithoutCancel(ctx), g, stored, func(r *core.Record) ([]core.Entry, error) {
		if r.GivesWay(g.definition(), now) != nil || !r.State.WantsHistory(rule) {
			return nil, core.ErrUnchanged
		}
		r.State = r.State.WithBudgetOf(learnt, rule)
		return nil, nil
	})
	return err
}

// pastReadings returns a metric's history. A target rule's readings are averages, so they come with the sizes that the cloud recorded.
func pastReadings(ctx context.Context, g *group, rule *policy.Rule, query *cloud.Query, now time.Time) (_ []policy.PastReading, err error) {
	var sizes []policy.Reading
	if rule.Metric.Target > 0 {
		if recorded := g.Resource.Sizes.Range; recorded != nil {
			sizes, err = recorded(ctx, now.Add(-learningSpan), now)
		}
		if len(sizes) == 0 || err != nil {
			return nil, err
		}
	}
	readings, err := query.Range(ctx, now.Add(-learningSpan), now)
	history := make([]policy.PastReading, len(readings))
	for i, reading := range readings {
		history[i].Reading = reading
		history[i].Units, _ = cloud.SizeDuring(sizes, reading)
	}
	return history, err
}
