package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/rebuild"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/simulate"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/tune"
	"github.com/bellows-autoscaler/bellows/internal/redact"
	"github.com/bellows-autoscaler/bellows/shared/config"
)

// These say when a history is enough to tell by. Lengths are in minutes.
const (
	day = 24 * 60
	// minHistory has a day to learn from, a day to choose on and a day to score on.
	minHistory = 3 * day
	// maxStep is the longest time between readings. A longer one hides the peaks that cause overload.
	maxStep = 10
	// maxMissing is a share of either part's minutes.
	maxMissing = 0.1
	// minSaving is the share of the bill below which a change is not worth its risk.
	minSaving = 0.02
)

// chartColumns keeps a page of hundreds of charts small.
const chartColumns = 336

// A Verdict sums up a group.
type Verdict string

// The verdicts.
const (
	Saves      Verdict = "saves"
	Unproven   Verdict = "unproven"
	NoGain     Verdict = "nothing-to-gain"
	CannotTell Verdict = "cannot-tell"
	Failed     Verdict = "failed"
)

var verdicts = []Verdict{Saves, Unproven, NoGain, CannotTell, Failed}

// A Group is the audit of one.
type Group struct {
	Name     string  `json:"group"`
	Resource string  `json:"resource"`
	Verdict  Verdict `json:"verdict"`
	// Reason is given for any verdict but Saves.
	Reason string `json:"reason,omitempty"`
	// Overload is the load above a Ceiling of utilisation in Metric. Without those, it is load that went unserved.
	Metric  string  `json:"metric,omitempty"`
	Ceiling float64 `json:"ceiling,omitempty"`
	// Chosen is the part that the search saw, and Scored the rest. Both are absent if the group could not be judged.
	Chosen *Part  `json:"chosen_on,omitempty"`
	Scored *Part  `json:"scored_on,omitempty"`
	Saving Saving `json:"saving"`
	// Change is absent if nothing is recommended, or the policy is as it stands.
	Change *Change  `json:"change,omitempty"`
	Notes  []string `json:"notes,omitempty"`
	Chart  *Chart   `json:"-"`
}

// A Part is the figures of some of the history. Minutes does not count those that are missing.
type Part struct {
	From        time.Time `json:"from"`
	To          time.Time `json:"to"`
	Minutes     int       `json:"minutes"`
	Saturated   int       `json:"minutes_saturated"`
	Missing     int       `json:"minutes_missing"`
	Actual      Figures   `json:"actual"`
	Policy      Figures   `json:"policy"`
	Recommended *Figures  `json:"recommended,omitempty"`
}

// Figures are those of one run. Overload is a share of the load.
type Figures struct {
	Bill
	Overload          float64 `json:"overload"`
	MinutesOverloaded int     `json:"minutes_overloaded"`
	Resizes           int     `json:"resizes"`
}

func (f Figures) within(limit Figures) bool {
	return f.Overload <= limit.Overload && f.MinutesOverloaded <= limit.MinutesOverloaded
}

// A Chart is the whole history, in units: the load as those that it needs, and each run's as those that served.
type Chart struct {
	Start time.Time
	// The scored part begins at minute Split of Minutes.
	Minutes, Split int
	// Runs are the actual one, the policy's, and any that is recommended.
	Runs [][]simulate.Column
}

type auditor struct {
	Request
	// reading holds a token for each group that is calling its cloud.
	reading chan struct{}
}

func (a auditor) audit(ctx context.Context, g *config.Group) Group {
	result := Group{Name: g.Policy.Name, Resource: g.Resource.Identity().String(), Verdict: CannotTell}
	s, rule, err := a.prepare(ctx, g)
	if err == nil {
		if result.Reason = whyInsufficient(s); result.Reason == "" {
			err = result.judge(ctx, s, rule, a.Prices[g.Policy.Name])
		}
	}
	if err != nil {
		if result.Reason = redact.Text(err.Error()); !errors.As(err, new(rebuild.Unrecorded)) {
			result.Verdict = Failed
		}
	}
	return result
}

// prepare returns the group's simulation, and the name of the rule that reads its load.
func (a auditor) prepare(ctx context.Context, g *config.Group) (*simulate.Simulation, string, error) {
	if g.Policy.Floor {
		return nil, "", rebuild.Unrecordedf("its size is only a floor under another autoscaler, which Bellows cannot replay")
	}
	a.reading <- struct{}{}
	defer func() { <-a.reading }()
	history, err := rebuild.Read(ctx, g, rebuild.Request{From: a.From, To: a.To, Ceiling: a.Ceiling})
	if err != nil {
		return nil, "", err
	}
	s, lacking, err := history.Simulation(ctx, g, a.Model)
	if len(lacking) > 0 {
		// Without one of its rules the policy would look cheaper than it is.
		err = rebuild.Unrecordedf("%s", strings.Join(lacking, "; "))
	}
	return s, history.Rule, err
}

// split returns the minute from which a history is scored. That leaves whole days, and a whole week of a fortnight.
func split(minutes int) int { return minutes - max(1, (minutes+60)/day/2)*day }

// whyInsufficient says why the history is not enough to tell by, if it is not.
func whyInsufficient(s *simulate.Simulation) string {
	switch past, end := s.Recording, len(s.Load); {
	case end < minHistory-60:
		return fmt.Sprintf("the history is too short: it has %s, and an audit needs %s", simulate.Span(end), simulate.Span(minHistory))
	case past.Step > maxStep:
		return fmt.Sprintf("the history is too coarse: its readings are %s apart, which hides the peaks", simulate.Span(past.Step))
	default:
		for _, part := range [][]bool{past.Missing[day:split(end)], past.Missing[split(end):]} {
			if float64(simulate.Count(part)) > maxMissing*float64(len(part)) {
				return fmt.Sprintf("the history has too many gaps: %s of %s lack a reading or a size", simulate.Span(simulate.Count(past.Missing)), simulate.Span(end))
			}
		}
		return ""
	}
}

// judge chooses a recommendation on the first part, and keeps it only if it holds on the rest. It never chooses again, since
// a second choice would have seen the part that scores it.
func (g *Group) judge(ctx context.Context, s *simulate.Simulation, rule string, price float64) error {
	s.LeadIn, s.Unscored = day, s.Recording.Missing
	end := len(s.Load)
	found, err := tune.Recommend(ctx, s, rule, split(end))
	if err != nil {
		return err
	}
	runs := []simulate.Run{s.Actual(), s.Run()}
	if found != nil {
		runs, g.Change = append(runs, found.Simulation.Run()), &Change{found.Edit}
	}
	if first := measure(runs, day, split(end), price); first.Policy.within(first.Actual) && (found == nil || first.Policy.UnitHours <= first.Recommended.UnitHours) {
		runs, g.Change = append(runs[:2], runs[1]), nil
	}
	g.Chosen, g.Scored = measure(runs, day, split(end), price), measure(runs, split(end), end, price)
	if g.Verdict, g.Reason = g.verdict(); g.Verdict != Saves {
		g.Change, g.Chosen.Recommended, g.Scored.Recommended, runs = nil, nil, nil, runs[:2]
	}
	g.Saving = g.Scored.saving(price)
	if s.Rebuilt() {
		g.Metric, g.Ceiling = s.Recording.Metric, s.Capacity
	}
	g.Notes, g.Chart = append(notes(runs[len(runs)-1]), saturationNotes(runs, split(end))...), chart(runs)
	return nil
}

// verdict says whether the recommendation is to be followed, and if not why.
func (g *Group) verdict() (Verdict, string) {
	saves := func(p *Part) float64 { return 1 - p.Recommended.UnitHours/p.Actual.UnitHours }
	switch best, actual := g.Scored.Recommended, g.Scored.Actual; {
	case best == nil || !(saves(g.Chosen) >= minSaving):
		return NoGain, "no settings that were tried cost less than what really ran, without more overload"
	case !(saves(g.Scored) >= minSaving):
		return NoGain, "the best settings for the earlier part saved nothing on the rest"
	case !best.within(actual):
		return Unproven, fmt.Sprintf("the best for the earlier part (%s) cost %s less on the rest, but had more overload there: %s of the load in %s, against %s in %s",
			g.Change, simulate.Percent(saves(g.Scored)), simulate.Percent(best.Overload), simulate.Span(best.MinutesOverloaded),
			simulate.Percent(actual.Overload), simulate.Span(actual.MinutesOverloaded))
	}
	return Saves, ""
}

func measure(runs []simulate.Run, from, to int, price float64) *Part {
	past := runs[0].Recording
	p := &Part{
		From: runs[0].Trace.Time(from), To: runs[0].Trace.Time(to),
		Saturated: simulate.Count(past.Saturated[from:to]), Missing: simulate.Count(past.Missing[from:to]),
	}
	figures := make([]Figures, len(runs))
	for i, run := range runs {
		score := run.Part(from, to).Score()
		p.Minutes, figures[i] = score.Minutes, Figures{bill(score.UnitMinutes/60, price), score.Unserved(), score.Overloaded, score.Resizes}
	}
	if p.Actual, p.Policy = figures[0], figures[1]; len(runs) > 2 {
		p.Recommended = &figures[2]
	}
	return p
}

func (p *Part) saving(price float64) Saving {
	var hours, share float64
	if p.Recommended != nil {
		hours = p.Actual.UnitHours - p.Recommended.UnitHours
		share = hours / p.Actual.UnitHours
	}
	return Saving{bill(hours, price), share, bill(hours*30*day/float64(p.Minutes), price)}
}

// notes say what limits the figures, or the saving, of the last run.
func notes(r simulate.Run) (all []string) {
	all = r.RecordingNotes()
	atMin := len(r.Sizes) - len(slices.DeleteFunc(slices.Clone(r.Sizes), func(size int) bool { return size == r.Min }))
	if share := float64(atMin) / float64(len(r.Sizes)); share > 0.5 && r.Min > 1 {
		all = append(all, fmt.Sprintf("the group rests at its min of %d for %s of the time, and an audit never lowers that", r.Min, simulate.Percent(share)))
	}
	return all
}

// saturationNotes warn if the last run's units were too few for a load that the real ones served.
// Overload does not show that, since it counts load a little above the ceiling like load that no unit could serve.
func saturationNotes(runs []simulate.Run, from int) (all []string) {
	if !runs[0].Rebuilt() {
		return nil
	}
	last, past, short := runs[len(runs)-1], runs[0].Recording, 0
	for t := from; t < len(last.Sizes); t++ {
		if !past.Missing[t] && !past.Saturated[t] && last.Trace.Load[t] > last.Served(t) {
			short++
		}
	}
	if short > 0 {
		name := "this policy"
		if len(runs) > 2 {
			name = "the recommendation"
		}
		all = append(all, fmt.Sprintf("%s would have had more load than its units can serve at 100%% for %s, in which the real group was not saturated", name, simulate.Span(short)))
	}
	return all
}

func chart(runs []simulate.Run) *Chart {
	end := len(runs[0].Sizes)
	c := &Chart{Start: runs[0].Trace.Start, Minutes: end, Split: split(end)}
	for _, run := range runs {
		columns := run.Columns(0, end, (end+chartColumns-1)/chartColumns)
		for i := range columns {
			for _, value := range []*float64{&columns[i].Load, &columns[i].Capacity, &columns[i].WorstLoad, &columns[i].WorstCapacity} {
				*value /= run.Capacity
			}
		}
		c.Runs = append(c.Runs, columns)
	}
	return c
}
