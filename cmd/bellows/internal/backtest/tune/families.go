package tune

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/simulate"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// A setting is a key of a rule, and its value as the policy file writes it. An empty value removes the key.
type setting struct{ Key, Value string }

// Settings are those of one rule.
type Settings []setting

// String writes them as a YAML map on one line.
func (all Settings) String() string {
	var pairs []string
	for _, s := range all {
		if s.Value != "" {
			pairs = append(pairs, s.Key+": "+s.Value)
		}
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

// A candidate is a rule, with the settings by which it differs from the present one.
type candidate struct {
	rule     policy.Rule
	settings Settings
}

// warning returns the risk in the settings that a trace without a surge cannot show, if there is one.
func (c candidate) warning() string {
	if c.rule.Metric == nil || c.rule.Metric.OverloadBudget > 0 || c.rule.Metric.Target > 100 {
		return ""
	}
	percent := c.rule.Metric.Target
	if percent <= 1 {
		percent *= 100
	}
	if percent <= slowTarget {
		return ""
	}
	return fmt.Sprintf("at a target of %.0f%%, a saturated group grows by only %.0f%% in each boot; that is enough for this trace, but not for a sharper rise",
		percent, 100*(100/percent-1))
}

// A family is candidates that differ in one setting, from the most spare capacity to
// the least. Their values are round, so that what is printed is what was run.
type family []candidate

const (
	// A saturated group reads 100%, so it grows by 100/target at a time. Above
	// slowTarget that deserves a warning, and above maxTarget it is not tried.
	slowTarget = 85
	maxTarget  = 95
	// Above maxBudgetTarget, a budget would see too little of an overload before the group saturated.
	maxBudgetTarget = 90
	// minBudget is in percent.
	minBudget = 0.001
	// A budget learns through its first day, so it is offered only for a load of at least learningMinutes.
	learningMinutes = 3 * 24 * 60
)

var (
	tolerances = []float64{0.1, 0.05, 0}
	// windows and cooldowns are in minutes.
	windows   = []int{5, 0, 10, 20, 30, 60, 120, 240, 480}
	cooldowns = []int{60, 30, 20, 15, 10, 7, 5, 3, 2, 1}
)

func familiesOf(s *simulate.Simulation, rule policy.Rule) ([]family, error) {
	switch {
	case rule.Alarm != nil:
		return alarmFamilies(rule)
	case rule.Metric.OverloadBudget > 0:
		return []family{budgetFamily(rule, 0)}, nil
	}
	var families []family
	// Budgets come first because they take longest, and would otherwise leave cores idle at the end.
	if rule.Metric.Target > 0 && readsLoad(s, rule) && len(s.Load) >= learningMinutes {
		top := min(fullAt(s), maxBudgetTarget)
		families = append(families, budgetFamily(rule, top), budgetFamily(rule, math.Round(top*8/9)))
	}
	for _, window := range windows {
		for _, tolerance := range tolerances {
			families = append(families, plainFamily(s, rule, tolerance, window))
		}
	}
	return families, nil
}

// fullAt returns the utilisation above which a unit is overloaded, in percent.
func fullAt(s *simulate.Simulation) float64 {
	if s.Rebuilt() {
		return math.Round(100 * s.Capacity)
	}
	return 100
}

// readsLoad reports whether the rule's metric is in the load's own terms, so that its setting is a share of a unit.
func readsLoad(s *simulate.Simulation, rule policy.Rule) bool {
	return s.Recording == nil || rule.Metric.Percent || rule.Metric.PerUnit > 0 && !s.Rebuilt()
}

// plainFamily steps through the rule's target or its per_unit, with one tolerance and one window.
func plainFamily(s *simulate.Simulation, rule policy.Rule, tolerance float64, window int) (f family) {
	for _, value := range plainValues(s, rule, tolerance) {
		m, key := *rule.Metric, "target"
		m.Tolerance, m.Window = tolerance, time.Duration(window)*time.Minute
		if m.PerUnit > 0 {
			key, m.PerUnit = "per_unit", value
		} else {
			m.Target = value
		}
		c := candidate{rule, Settings{{key, decimal(value)}, {"tolerance", decimal(tolerance)}, {"window", duration(window)}}}
		c.rule.Metric = &m
		f = append(f, c)
	}
	return f
}

// plainValues steps through the utilisation at which the rule aims or, if its metric
// is not in the load's terms, from half of the rule's own value to four times it.
func plainValues(s *simulate.Simulation, rule policy.Rule, tolerance float64) (values []float64) {
	m := rule.Metric
	if !readsLoad(s, rule) {
		for step := -14.0; step <= 28; step++ {
			values = append(values, round(cmp.Or(m.PerUnit, m.Target)*math.Pow(1.05, step), 2))
		}
		return values
	}
	for percent := 2.0; percent <= 120; percent++ {
		switch {
		case m.PerUnit > 0:
			values = append(values, round(s.Capacity*percent/100, 3))
		case percent > maxTarget || percent*(1+tolerance) > 99.5:
			// Utilisation stops at 100, so such a rule could hardly grow.
		case m.Target <= 1:
			values = append(values, percent/100)
		case percent <= fullAt(s):
			// A target above the ceiling would aim at overload.
			values = append(values, percent)
		}
	}
	return values
}

// budgetFamily steps through budgets from 0.001% to 25%, twenty to a decade.
func budgetFamily(rule policy.Rule, target float64) family {
	var f family
	for step := -60.0; step <= 28; step++ {
		f = append(f, withBudget(rule, target, round(math.Pow(10, step/20), 2)))
	}
	return f
}

// withBudget gives the rule a budget and a target, both in percent. A target of zero keeps the rule's own.
func withBudget(rule policy.Rule, target, budget float64) candidate {
	m, c := *rule.Metric, candidate{rule: rule}
	if target > 0 {
		if m.Target <= 1 {
			target /= 100
		}
		m.Target, c.settings = target, Settings{{"target", decimal(target)}}
	}
	c.settings = append(c.settings, setting{"overload_budget", decimal(budget) + "%"})
	if m.OverloadBudget == 0 {
		// A budget damps itself.
		m.Tolerance, m.Window, c.settings = 0, 0, append(c.settings, setting{Key: "tolerance"}, setting{Key: "window"})
	}
	m.OverloadBudget, c.rule.Metric = budget/100, &m
	return c
}

// alarmFamilies try each cooldown, and each size of a single step. Overload does not
// rise steadily with either, so each candidate is a family of its own.
func alarmFamilies(rule policy.Rule) ([]family, error) {
	step, amounts := rule.Alarm.Steps[0], []float64{1, 2, 3, 4, 6, 8, 12, 16}
	stepped := rule.Alarm.Comparison == "" && step.Change != policy.Set && step.Amount != 0
	switch {
	case rule.Alarm.Comparison == "" && !stepped:
		return nil, fmt.Errorf("rule %s asks for a fixed size, so it has nothing to tune", rule.Name)
	case !stepped:
		amounts = amounts[:1]
	case step.Change == policy.Percent:
		amounts = []float64{5, 10, 15, 20, 30, 50, 75, 100}
	}
	var families []family
	for _, amount := range amounts {
		for _, cooldown := range cooldowns {
			a, c := *rule.Alarm, candidate{rule: rule}
			if stepped {
				step.Amount = math.Copysign(amount, step.Amount)
				a.Steps, c.settings = []policy.Step{step}, Settings{{string(step.Change), decimal(step.Amount)}}
			}
			a.Cooldown = time.Duration(cooldown) * time.Minute
			c.rule.Alarm, c.settings = &a, append(c.settings, setting{"cooldown", duration(cooldown)})
			families = append(families, family{c})
		}
	}
	return families, nil
}

func round(x float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	return rounded
}

func decimal(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

func duration(minutes int) string {
	if minutes > 0 && minutes%60 == 0 {
		return fmt.Sprint(minutes/60, "h")
	}
	return fmt.Sprint(minutes, "m")
}
