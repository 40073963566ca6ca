// Package tune searches a rule's settings for the cheapest that stay within given limits.
package tune

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/simulate"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// minPart is the fewest minutes on which to search, or to check.
const minPart = 60

// A Request is one search.
type Request struct {
	Simulation *simulate.Simulation
	// Rule may be empty if the group has only one metric rule, or only one rule.
	Rule   string
	Limits simulate.Limits
	// Holdout is the share of the scored minutes, at the end, that the search does not see.
	Holdout float64
	// Progress is called after each family of settings, one call at a time.
	Progress func(done, total int)
}

// A Result is the best settings, and how they and the present ones fare. R is the type of a run.
type Result[R any] struct {
	Edit
	Runs int
	// Searched is the part of the trace that chose the settings, and Checked the later one.
	Searched, Checked Comparison[R]
	// Exceeded lists the limits that the settings break on the checked part.
	Exceeded []string
	Warnings []string
}

// A Comparison is the present and the tuned settings on one part of the trace.
type Comparison[R any] struct{ Present, Tuned R }

// Search chooses settings on the earlier part of the trace, and fails if none stays
// within the limits there. If its choice breaks them on the later part, it searches again on both.
func Search(ctx context.Context, r Request) (result Result[simulate.Run], _ error) {
	s := r.Simulation
	rule, err := chooseRule(&s.Group, r.Rule)
	if err != nil {
		return result, err
	}
	families, err := familiesOf(s, rule)
	if err != nil {
		return result, err
	}
	split, ok := splitAt(s.LeadIn, len(s.Load), r.Holdout)
	if !ok {
		return result, tooShort(simulate.Span(len(s.Load) - s.LeadIn))
	}
	searched, checked := s.Part(s.LeadIn, split), s.Part(split, len(s.Load))

	first := search{parts: []*simulate.Simulation{searched}, limits: r.Limits, progress: r.Progress}
	best, err := first.best(ctx, families)
	if err != nil {
		return result, fmt.Errorf("rule %s: %w", rule.Name, err)
	}
	result.Runs = len(first.trials)
	result.Exceeded = try(best.candidate, checked).exceeded(r.Limits)
	if len(result.Exceeded) > 0 {
		second := search{parts: []*simulate.Simulation{searched, checked}, limits: r.Limits, progress: r.Progress}
		switch both, err := second.best(ctx, families); {
		case err == nil:
			result.Warnings = append(result.Warnings, fmt.Sprintf(
				"the first choice, %s, failed its check with %s; these settings were chosen to fit both parts, so no unseen load has tested them",
				best.settings, strings.Join(result.Exceeded, " and ")))
			best, result.Exceeded = both, nil
		case !errors.Is(err, errNoneWithin):
			return result, err
		}
		result.Runs += len(second.trials)
	}
	if warning := best.warning(); warning != "" {
		result.Warnings = append(result.Warnings, warning)
	}
	if best.flaps() {
		result.Warnings = append(result.Warnings, "all the settings that stay within the limits flap")
	}
	result.Edit = Edit{Group: s.Group.Name, Rule: rule.Name, Settings: best.settings}
	// No size depends on later load, so the runs on the earlier part are the start of those on the whole.
	present, tuned := checked.Run(), checked.With(best.rule).Run()
	result.Searched = Comparison[simulate.Run]{present.Part(s.LeadIn, split), tuned.Part(s.LeadIn, split)}
	result.Checked = Comparison[simulate.Run]{present, tuned}
	return result, nil
}

// splitAt returns the minute at which the held-out part begins, and whether both parts are long enough.
func splitAt(leadIn, end int, holdout float64) (split int, ok bool) {
	split = end - int(holdout*float64(end-leadIn))
	return split, split-leadIn >= minPart && end-split >= minPart
}

func tooShort(length string) error {
	return fmt.Errorf("the trace has %s to score, too little for an hour to search on and an hour to check on; give a longer one, or change --holdout", length)
}

func chooseRule(g *policy.Group, name string) (policy.Rule, error) {
	var names []string
	var metric []policy.Rule
	for _, r := range g.Rules {
		if r.Name == name || name == "" && len(g.Rules) == 1 {
			return r, nil
		}
		if names = append(names, r.Name); r.Metric != nil {
			metric = append(metric, r)
		}
	}
	switch {
	case len(names) == 0:
		return policy.Rule{}, fmt.Errorf("group %q has no rule to tune", g.Name)
	case name != "":
		return policy.Rule{}, fmt.Errorf("group %q has no rule %q; %s", g.Name, name, field.Suggest(name, names))
	case len(metric) == 1:
		return metric[0], nil
	}
	return policy.Rule{}, fmt.Errorf("say with --rule which rule to tune: %s", strings.Join(names, ", "))
}
