package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// checkQueue looks at what a queue's reading has beside its number of jobs.
func checkQueue(rule policy.Rule, r policy.Reading, now time.Time) []Check {
	var checks []Check
	part := func(name string, part *policy.Reading, unit, without string) {
		switch name = name + " " + rule.Name; {
		case part == nil:
		case part.Failure != "":
			checks = append(checks, fail(name, part.Failure, "correct the query, or allow these credentials to read it; "+without))
		case part.Time.IsZero() || now.Sub(part.Time) >= rule.Metric.MaxAge:
			checks = append(checks, warn(name, "there is no reading within "+view.Duration(rule.Metric.MaxAge), "check that the metric is published; "+without))
		case !part.Usable():
			checks = append(checks, fail(name, fmt.Sprintf("the latest reading is %v", part.Value), "make the query return a finite number of 0 or more; "+without))
		default:
			checks = append(checks, pass(name, fmt.Sprintf("%s%s, %s ago", view.Number(part.Value), unit, view.Roughly(now.Sub(part.Time)))))
		}
	}
	const withoutRate = "without a rate the rule learns less of the job time, and may miss a stuck queue"
	part("in flight", r.InFlight, " jobs", "the rule cannot shrink the group without it")
	part("arrivals", r.Arrivals, " a second", withoutRate)
	part("completions", r.Completions, " a second", withoutRate)
	if r.InFlight == nil && rule.Metric.Waits() && rule.Metric.Queue.Concurrency == 0 {
		checks = append(checks, warn("in flight "+rule.Name, "the queue does not tell which jobs are in flight, so each unit is taken to run one at a time",
			"set concurrency to the jobs that one unit runs at once"))
	}
	return checks
}

// checkProtection says whether anything keeps a queue's busy workers when the group shrinks. It has no check for any other group.
func (d Doctor) checkProtection(ctx context.Context, g *config.Group) []Check {
	if !d.runsJobs(g) || g.Policy.Floor || g.Policy.Mode == policy.GrowOnly {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, examineTimeout)
	defer cancel()
	const name = "busy workers"
	f := g.Resource.Protection(ctx)
	if f.Fix != "" {
		// Workers that are idle, or that finish their jobs when told to stop, look unprotected too.
		return []Check{warn(name, f.Detail, f.Fix)}
	}
	return []Check{pass(name, f.Detail)}
}

// runsJobs reports whether the group has a rule on a queue, or makes up for the shortfall of one that has.
func (d Doctor) runsJobs(g *config.Group) bool {
	onQueue := func(r policy.Rule) bool { return r.Metric != nil && r.Metric.Queue != nil }
	for _, w := range g.Watches {
		if other := d.Config.Group(w.Group); w.Figure == config.Shortfall && other != nil && slices.ContainsFunc(other.Policy.Rules, onQueue) {
			return true
		}
	}
	return slices.ContainsFunc(g.Policy.Rules, onQueue)
}
