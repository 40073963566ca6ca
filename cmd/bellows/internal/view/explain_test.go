package view

import (
	"testing"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/members"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

var morning = time.Date(2026, 1, 5, 10, 15, 27, 0, time.UTC)

func entrySeenAt(e core.Entry, now time.Time) string {
	var s Screen
	s.Entry(e, now)
	return s.text.String()
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestADecisionShowsEachRule(t *testing.T) {
	e := core.Entry{
		At: morning, Group: "web", Resource: cloud.Identity{Kind: "aws/ecs-service", Name: "prod/web"}, Outcome: core.Resized,
		Decision: &policy.Decision{From: 10, To: 15, Proposals: []policy.Proposal{
			{Rule: "cpu", Stance: policy.Proposes, Size: 15, Value: new(90.0), Target: 60, Percent: true, Base: 10},
			{Rule: "backlog", Stance: policy.Holds, Reason: policy.ReasonWindow, Size: 10, Wanted: new(5), Wait: 300, Value: new(4200.0), PerUnit: 1000},
			{Rule: "slow", Stance: policy.Abstains, Alarm: "web-latency-high", State: policy.OK},
		}},
	}
	const working = `  (aws/ecs-service prod/web)
  cpu       90% against a target of 60% on 10 tasks   15  ← largest
  backlog   4,200 at 1,000 each                       10  (5, held by its 5m window)
  slow      web-latency-high is ok                     –
`
	wantText(t, Entry(e), "web  10 → 15  at 10:15:27"+working)
	wantText(t, entrySeenAt(e, morning.Add(14*time.Hour)), "web  10 → 15  at 2026-01-05 10:15:27"+working)
	wantText(t, HeldBy(e), "")
}

func TestHeldByNamesTheRuleOrLimit(t *testing.T) {
	abstains := policy.Proposal{Rule: "slow", Stance: policy.Abstains, Alarm: "latency", State: policy.OK}
	wantsLess := policy.Proposal{Rule: "jobs", Stance: policy.Proposes, Size: 2, Value: new(20.0), PerUnit: 10}
	office := policy.Cause{Reason: policy.ReasonScheduleMin, Name: "office"}
	for want, d := range map[string]policy.Decision{
		"No rule asks for another size.":      {Cause: policy.Cause{Reason: policy.ReasonAllAbstain}, Proposals: []policy.Proposal{abstains}},
		"Held by min: no rule asks for more.": {Cause: policy.Cause{Reason: policy.ReasonNoRules}},
		"Held by office: the schedule is open, and has a min (in place of 2).": {
			Cause: office, Proposals: []policy.Proposal{wantsLess}, Adjustments: []policy.Adjustment{{Cause: office, From: 2, To: 6}},
		},
		"Held by cpu: no usable reading: timeout.": {
			Cause:     policy.Cause{Reason: policy.ReasonFailed, Name: "cpu"},
			Proposals: []policy.Proposal{{Rule: "cpu", Stance: policy.Holds, Size: 6, Failure: "timeout"}, wantsLess},
		},
	} {
		d.From, d.To = 6, 6
		wantText(t, HeldBy(core.Entry{Decision: &d}), want)
	}
}

func TestASummaryNamesAFewActionsAndTheError(t *testing.T) {
	e := core.Entry{Error: "over quota"}
	for _, member := range []string{"a", "b", "c", "d", "e"} {
		e.Actions = append(e.Actions, members.Action{Verb: "delete", Member: member, Reason: "dead"})
	}
	wantText(t, summary(e), "delete a (dead); delete b (dead); delete c (dead); and 2 more; error: over quota")
}

func TestShadowComparesTimeAndUnitHours(t *testing.T) {
	wantText(t, Shadow(core.ShadowReport{Same: 43200, Above: 8640, Below: 34560, Actual: 1200, Wanted: 1080.4, MostAbove: 2, MostBelow: 9}),
		"over 24h, Bellows wanted the same size 50% of the time, more 10% (by up to 2) and less 40% (by up to 9); 1,080 unit-hours against the actual 1,200 (-10.0%)")
}

func TestTextHelpers(t *testing.T) {
	wantText(t, Plain("a\x1b[2J\n\u009b\u202eé網"), `a\x1b[2J\n\u009b\u202eé網`)
	for x, want := range map[float64]string{0: "0", 0.12345: "0.123", 999.999: "1,000", -1234567.5: "-1,234,567.5"} {
		wantText(t, Number(x), want)
	}
	for d, want := range map[time.Duration]string{
		-time.Hour: "0s", 42400 * time.Millisecond: "42s", 2*time.Hour - time.Millisecond: "2h", 200 * time.Minute: "3h20m", 52 * time.Hour: "2d4h", 720 * time.Hour: "30d",
	} {
		wantText(t, Roughly(d), want)
	}
}
