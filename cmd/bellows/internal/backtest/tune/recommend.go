package tune

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/simulate"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

const (
	// quickTolerance and quickWindows are the few settings that Recommend tries, to take seconds where Search takes minutes.
	quickTolerance = 0.05
	// minLoadFactor and maxLoadFactor bound the result of loadFactor. Overload is rare below that share of the minutes.
	minLoadFactor, maxLoadFactor, rare = 1.03, 1.2, 0.005
	// allowedResizes is the number of resizes a day that Recommend always allows.
	allowedResizes = 144
)

var quickWindows = []int{5, 20, 60, 240}

// A Recommendation is a change to a group's policy, and the simulation of the group after it.
type Recommendation struct {
	Edit
	Simulation *simulate.Simulation
}

// Recommend returns the cheapest settings that have no more overload than really ran, judged on the first end minutes alone.
// It returns nil if none of those cost less than what really ran.
// The named rule is the one to change. If it is empty, the load is a CPU that no metric rule reads.
func Recommend(ctx context.Context, s *simulate.Simulation, ruleName string, end int) (*Recommendation, error) {
	actual := s.Actual().Part(s.LeadIn, end).Score()
	limits := simulate.Limits{
		Unserved: new(margin * actual.Unserved()), Overloaded: new(margin * float64(actual.Overloaded) / float64(actual.Minutes)),
	}
	edit, s, rule := ruleToChange(s, ruleName)
	harder := s.Part(s.LeadIn, end).Busier(loadFactor(actual))
	var within []trial
	for _, f := range quickFamilies(s, rule, *limits.Unserved) {
		trials, err := bisect(ctx, f, func(c candidate) (trial, bool, error) {
			t := trial{candidate: c, scores: []simulate.Score{harder.With(c.rule).Run().Score()}}
			return t, len(t.exceeded(limits)) == 0, nil
		})
		if err != nil {
			return nil, err
		}
		for _, t := range trials {
			score := t.scores[0]
			steady := !t.flaps() && score.PerDay(score.Resizes) <= max(allowedResizes, actual.PerDay(actual.Resizes))
			if steady && len(t.exceeded(limits)) == 0 && score.UnitMinutes < actual.UnitMinutes {
				within = append(within, t)
			}
		}
	}
	if len(within) == 0 {
		return nil, nil
	}
	best := slices.MinFunc(within, byCost)
	edit.Settings = append(edit.Settings, best.settings...)
	return &Recommendation{edit, s.With(best.rule)}, nil
}

// loadFactor returns how many times as high Recommend takes the load to be, so that its choice holds on later load too.
// A group that was rarely overloaded is judged by its worst burst, and a later one is larger half of the
// time. So such a group keeps about a quarter of the headroom that it had.
func loadFactor(actual simulate.Score) float64 {
	if float64(actual.Overloaded) >= rare*float64(actual.Minutes) || actual.Offered == 0 {
		return minLoadFactor
	}
	return min(max(math.Pow(actual.UnitMinutes/actual.Offered, 0.25), minLoadFactor), maxLoadFactor)
}

// ruleToChange returns the rule to change. A group with no metric rule gets one on its CPU, in place of the alarms on that.
func ruleToChange(s *simulate.Simulation, name string) (Edit, *simulate.Simulation, policy.Rule) {
	rules := s.Group.Rules
	if i := slices.IndexFunc(rules, func(r policy.Rule) bool { return r.Metric != nil && cmp.Or(name, r.Name) == r.Name }); i >= 0 {
		return Edit{Group: s.Group.Name, Rule: rules[i].Name}, s, rules[i]
	}
	edit := Edit{Group: s.Group.Name, Rule: "cpu", Settings: Settings{{"metric", "cpu"}}}
	for slices.ContainsFunc(rules, func(r policy.Rule) bool { return r.Name == edit.Rule }) {
		edit.Rule += "-target"
	}
	for _, r := range rules {
		// Only an alarm can bring a group back from 0.
		if s.FollowsCPU(r.Alarm.Name) && (s.Min > 0 || r.Alarm.Shrinks()) {
			edit.Dropped = append(edit.Dropped, r.Name)
		}
	}
	// These are the policy file's defaults.
	rule := policy.Rule{Name: edit.Rule, IfMissing: policy.MissingHolds, Metric: &policy.MetricRule{
		Target: 50, MaxAge: 10 * time.Minute, Period: time.Minute, Percent: true, DoubtZero: true,
	}}
	return edit, s.Replacing(edit.Dropped, rule), rule
}

func quickFamilies(s *simulate.Simulation, rule policy.Rule, unserved float64) (families []family) {
	if rule.Metric.OverloadBudget == 0 {
		for _, window := range quickWindows {
			families = append(families, plainFamily(s, rule, quickTolerance, window))
		}
	}
	if rule.Metric.OverloadBudget > 0 || rule.Metric.Target > 0 && readsLoad(s, rule) {
		families = append(families, quickBudgets(s, rule, unserved))
	}
	return families
}

// quickBudgets has seven members, so three runs find the best: a budget costs as much to run as a dozen plain rules.
// A budget is spent in full, so a group that was hardly ever overloaded needs a target below the ceiling too.
func quickBudgets(s *simulate.Simulation, rule policy.Rule, unserved float64) (f family) {
	for below := 6.0; below >= 0; below-- {
		if rule.Metric.Target == 0 {
			f = append(f, withBudget(rule, 0, max(round(100*unserved/math.Pow(1.5, below), 2), minBudget)))
		} else if target := math.Round(100 * s.Capacity * (1 - 0.05*below)); target > 1 {
			f = append(f, withBudget(rule, min(target, maxBudgetTarget), min(max(round(100*unserved, 1), 0.1), 5)))
		}
	}
	return f
}
