package backtest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/queue"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/trace"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/tune"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view/report"
	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// A QueueSetup is a Setup for a trace of arrivals. Its own Model and Limits hold only what a Setup's lack.
type QueueSetup struct {
	Base   *Setup
	Model  queue.Options
	Limits queue.Limits
	// JobTimesFile is a path, or empty.
	JobTimesFile string
}

// Applies reports whether the backtest has a queue: whether job times were given, or the rule in question has a waiting time.
func (q *QueueSetup) Applies(policies []Policy) bool {
	waits := func(r policy.Rule) bool {
		return r.Metric != nil && r.Metric.Waits() && cmp.Or(q.Base.Model.Rule, r.Name) == r.Name
	}
	return q.Model.JobTimes.Mean > 0 || q.JobTimesFile != "" ||
		slices.ContainsFunc(policies, func(p Policy) bool { return slices.ContainsFunc(p.Group.Policy.Rules, waits) })
}

func (q *QueueSetup) limits() queue.Limits {
	limits := q.Limits
	limits.Resizes, limits.UnitHours = q.Base.Limits.Resizes, q.Base.Limits.UnitHours
	return limits
}

// prepare reads the arrivals and the job times, and checks them against the group.
func (q *QueueSetup) prepare(ctx context.Context, g *config.Group) (_ *queue.Simulation, err error) {
	model, shared := q.Model, q.Base.Model
	model.Rule, model.Boot, model.Delay, model.LeadIn = shared.Rule, shared.Boot, shared.Delay, shared.LeadIn
	if q.JobTimesFile != "" {
		if model.JobTimes, err = readJobTimes(q.JobTimesFile); err != nil {
			return nil, err
		}
	}
	var tr trace.Trace
	if q.Base.Source.File != "" {
		tr, err = q.Base.Source.ReadFile()
	} else {
		tr, err = q.Base.Source.readArrivals(ctx, g, model.Rule)
		model.Per = time.Second
	}
	if err != nil {
		return nil, err
	}
	s, err := queue.New(g.Policy, tr, model)
	if err != nil {
		return nil, FlagError{err}
	}
	return s, nil
}

func readJobTimes(path string) (queue.JobTimes, error) {
	f, err := os.Open(path)
	if err != nil {
		return queue.JobTimes{}, err
	}
	defer f.Close()
	times, err := queue.ReadJobTimes(f)
	if err != nil {
		return times, fmt.Errorf("%s: %w", path, err)
	}
	return times, nil
}

// readArrivals reads the history of the arrivals of the group's queue, in jobs a second.
func (s *Source) readArrivals(ctx context.Context, g *config.Group, name string) (trace.Trace, error) {
	rule, err := queue.FindRule(&g.Policy, name)
	if err != nil {
		return trace.Trace{}, FlagError{err}
	}
	query := g.Queries[rule.Name]
	if query == nil || query.Arrivals == nil || !query.Arrivals.HasHistory() {
		return trace.Trace{}, flagErrorf("rule %s has no history of arrivals; export the jobs sent each minute, and give them with --trace FILE", rule.Name)
	}
	s.name = "the arrivals of rule " + rule.Name
	var tr trace.Trace
	readings, err := s.readRange(ctx, query.Arrivals)
	if err == nil {
		tr, err = trace.FromReadings(readings)
	}
	if err != nil {
		return tr, fmt.Errorf("reading %s: %w", s.name, err)
	}
	return tr, nil
}

// Simulate runs each policy on the same jobs and workers. The limits apply only to the first.
func (q *QueueSetup) Simulate(ctx context.Context, policies []Policy) (results []report.QueuePolicy, _ error) {
	s, err := q.prepare(ctx, policies[0].Group)
	if err != nil {
		return nil, err
	}
	for i, p := range policies {
		if i > 0 {
			if s, err = s.Beside(p.Group.Policy); err != nil {
				return nil, flagErrorf("%s: %w", p.File, err)
			}
		}
		run, err := s.Run(ctx)
		if err != nil {
			return nil, err
		}
		results = append(results, q.result(p.nameAmong(policies), p.File, run))
	}
	results[0].Summary.Exceeded = q.limits().Exceeded(results[0].Summary)
	return results, nil
}

func (q *QueueSetup) result(name, policyFile string, run queue.Run) report.QueuePolicy {
	return report.QueuePolicy{Name: view.Plain(name), Run: run, Summary: run.Summary(policyFile, q.Base.Price)}
}

// Tune searches the settings of the rule on the queue, and writes the best into a copy of the policy file.
func (q *QueueSetup) Tune(ctx context.Context, p Policy, holdout float64, progress func(done, total int)) (t Tuning[queue.Summary], _ error) {
	s, err := q.prepare(ctx, p.Group)
	if err != nil {
		return t, err
	}
	result, err := tune.SearchQueue(ctx, s, q.limits(), holdout, progress)
	if err != nil {
		return t, err
	}
	t, err = newTuning(result, p.File, func(c tune.Comparison[queue.Run]) comparison[queue.Summary] {
		present, tuned := q.result("present", p.File, c.Present), q.result("tuned", p.File, c.Tuned)
		return comparison[queue.Summary]{present.Summary, tuned.Summary, func(w io.Writer) error {
			return report.QueueText(w, []report.QueuePolicy{present, tuned})
		}}
	})
	t.Checked.Tuned.Exceeded = result.Exceeded
	return t, err
}
