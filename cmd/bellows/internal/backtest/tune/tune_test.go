package tune

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/simulate"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/trace"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/trace/synthetic"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/prometheus"
)

// policyFile wraps rules in a group that config.Inline can read.
func policyFile(rules string) []byte {
	return []byte("groups:\n  web: {min: 1, max: 200, rules: {" + rules + "}}\n")
}

func simulation(t *testing.T, policy []byte, tr trace.Trace) *simulate.Simulation {
	t.Helper()
	file, err := field.Parse("p.yaml", policy)
	if err != nil {
		t.Fatal(err)
	}
	g := config.Inline(file.Documents()[0].Map().Get("groups").Map(), "web", "web", prometheus.NewProvider())
	if err := file.Err(); err != nil {
		t.Fatalf("%v in\n%s", err, policy)
	}
	s, err := simulate.New(g.Policy, tr, simulate.Options{Capacity: 40, Thresholds: []simulate.Threshold{
		{Alarm: "hot", Operator: ">", Bound: 80, For: 1}, {Alarm: "cold", Operator: "<", Bound: 60, For: 5},
	}})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func request(s *simulate.Simulation, unserved float64) Request {
	return Request{Simulation: s, Rule: "r", Limits: simulate.Limits{Unserved: &unserved}, Holdout: 0.3, Progress: func(int, int) {}}
}

const cpuRule = "r: {metric: cpu, target: 30}"

func TestThePrintedPolicyIsCheaperAndIsTheOneThatWasRun(t *testing.T) {
	tr := synthetic.Shop.Trace(2, 1)
	for _, rules := range []string{
		cpuRule,
		"r: {metric: {source: prometheus}, target: 0.3}",
		"r: {metric: {source: prometheus}, per_unit: 15, window: 1h}",
		"r: {metric: {source: prometheus}, per_unit: 40, overload_budget: 0.001%}",
		"r: {alarm: hot, add: 30}, less: {alarm: cold, add: -1}",
	} {
		result, err := Search(t.Context(), request(simulation(t, policyFile(rules), tr), 0.002))
		if err != nil {
			t.Fatalf("%s: %v", rules, err)
		}
		if present, tuned := result.Searched.Present.Score(), result.Searched.Tuned.Score(); tuned.Unserved() > 0.002 || tuned.UnitMinutes >= present.UnitMinutes {
			t.Errorf("%s: %v gives %+v, against %+v", rules, result.Settings, tuned, present)
		}
		printed, err := Apply(policyFile(rules), result.Edit)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(simulation(t, printed, tr).Run().Sizes, result.Checked.Tuned.Sizes) {
			t.Errorf("this is not what was checked:\n%s", printed)
		}
	}
}

func TestTheChoiceHoldsWithLateMetricsAndSlowBoots(t *testing.T) {
	const limit = 0.005
	tr := synthetic.Shop.Trace(2, 1)
	for _, rules := range []string{cpuRule, "r: {metric: {source: prometheus}, per_unit: 15}"} {
		result, err := Search(t.Context(), request(simulation(t, policyFile(rules), tr), limit))
		if err != nil {
			t.Fatalf("%s: %v", rules, err)
		}
		tuned := result.Checked.Tuned
		slow, err := simulate.New(tuned.Group, tr, simulate.Options{Capacity: 40, Delay: time.Minute, Boot: new(tuned.Group.Warmup * 3 / 2)})
		if err != nil {
			t.Fatal(err)
		}
		for _, part := range []*simulate.Simulation{slow.Part(0, tuned.LeadIn), slow.Part(tuned.LeadIn, len(tr.Load))} {
			if score := part.Run().Score(); score.Unserved() > limit || score.Flaps() {
				t.Errorf("%v leaves %v unserved from minute %d: %+v", result.Settings, score.Unserved(), part.LeadIn, score)
			}
		}
	}
}

func TestTheLaterPartChecksAChoiceMadeWithoutIt(t *testing.T) {
	withSurge := func(factor float64) Result[simulate.Run] {
		tr := synthetic.Shop.Trace(1, 1)
		for i := 1200; i < 1300; i++ {
			tr.Load[i] *= factor
		}
		result, err := Search(t.Context(), request(simulation(t, policyFile(cpuRule), tr), 0.005))
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	calm, stormy, hopeless := withSurge(1), withSurge(2), withSurge(100)
	failed := "the first choice, " + calm.Settings.String() + ", failed its check"
	if !strings.Contains(stormy.Warnings[0], failed) || stormy.Checked.Tuned.Score().Unserved() > 0.005 || len(stormy.Exceeded)+len(calm.Exceeded) > 0 {
		t.Errorf("without a surge %v; with one %v, warning %q", calm.Settings, stormy.Settings, stormy.Warnings)
	}
	if !slices.Equal(hopeless.Settings, calm.Settings) || len(hopeless.Exceeded) != 1 {
		t.Errorf("with a surge beyond the max %v, exceeding %q", hopeless.Settings, hopeless.Exceeded)
	}
}

func TestSearchesThatFail(t *testing.T) {
	s := simulation(t, policyFile(cpuRule+", other: {metric: memory, target: 99, tolerance: 0}"), synthetic.Shop.Trace(1, 1))
	for want, change := range map[string]func(*Request){
		"rule r: no settings stay within the limits; the nearest": func(r *Request) { r.Limits.UnitHours = new(1.0) },
		"say with --rule which rule to tune: r, other":            func(r *Request) { r.Rule = "" },
		"too little": func(r *Request) { r.Holdout = 0.01 },
	} {
		r := request(s, 0.01)
		change(&r)
		if _, err := Search(t.Context(), r); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Search(ctx, request(s, 0.01)); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted search returned %v", err)
	}
}

func TestYAMLChangesOneRuleAndNothingElse(t *testing.T) {
	const file = "\ufeffgroups:\r\n  api: &base\r\n    rules: &rules\r\n      r: {metric: cpu, target: 30}\r\n    max: 5\r\n    id: 012345678901\r\n    disk: 1.10\r\n    zone: \"007\"\r\n" +
		"  web:\r\n    max: 9\r\n    <<: *base\r\n"
	printed, err := Apply([]byte(file), Edit{Group: "web", Rule: "r", Settings: Settings{{"target", "70"}, {"window", "1h"}}})
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := field.Parse("printed.yaml", printed)
	if err != nil {
		t.Fatalf("%v in\n%s", err, printed)
	}
	var got []string
	for _, g := range parsed.Documents()[0].Map().Get("groups").Map().All() {
		m := g.Map()
		rule := m.Get("rules").Map().Get("r").Map()
		got = append(got, m.Get("max").Text(), m.Get("id").Text(), m.Get("disk").Text(), m.Get("zone").Text(), rule.Get("target").Text(), rule.Get("window").Text())
	}
	if want := []string{"5", "012345678901", "1.10", "007", "30", "", "9", "012345678901", "1.10", "007", "70", "1h"}; !slices.Equal(got, want) {
		t.Errorf("got %q from\n%s", got, printed)
	}
}

func TestAnEditRemovesWhatARuleInherits(t *testing.T) {
	const file = "groups:\n  api: {rules: {r: &r {target: 30, window: 1h}, up: {alarm: hot}}}\n  web: {rules: {r: {<<: *r, tolerance: 0}}}\n"
	printed, err := Apply([]byte(file), Edit{Group: "web", Rule: "r", Settings: Settings{{Key: "window"}, {Key: "tolerance"}}}, Edit{Group: "api", Rule: "r", Dropped: []string{"up"}})
	if want := "groups:\n  api: {rules: {r: &r {target: 30, window: 1h}}}\n  web: {rules: {r: {<<: {target: 30}}}}\n"; err != nil || strings.NewReplacer("&r ", "", "!!merge ", "").Replace(string(printed)) != strings.ReplaceAll(want, "&r ", "") {
		t.Errorf("%v, got\n%s", err, printed)
	}
}

func TestATargetRuleIsOfferedABudgetOnceThereIsLoadToLearnFrom(t *testing.T) {
	for days, want := range map[int]bool{2: false, 3: true} {
		tr := synthetic.Shop.Trace(days, 1)
		s := simulation(t, policyFile("r: {metric: cpu, target: 30, window: 1h, tolerance: 0.2}"), tr)
		families, err := familiesOf(s, s.Group.Rules[0])
		c := families[0][len(families[0])/2]
		if offered := c.rule.Metric.OverloadBudget > 0; err != nil || offered != want {
			t.Fatalf("with %d days: %v, %v", days, c.settings, err)
		}
		printed, err := Apply(policyFile("r: {metric: cpu, target: 30, window: 1h, tolerance: 0.2}"), Edit{Group: "web", Rule: "r", Settings: c.settings})
		if err != nil || !slices.Equal(simulation(t, printed, tr).Run().Sizes, s.With(c.rule).Run().Sizes) {
			t.Errorf("%v: this is not what was run:\n%s", err, printed)
		}
	}
}
