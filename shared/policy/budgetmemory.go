package policy

import (
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/policy/internal/headroom"
)

// historyRetryMinutes is how long a new forecast keeps asking for its metric's history.
const historyRetryMinutes = 5

// A budgetMemory is what a rule with an overload budget has learnt.
type budgetMemory struct {
	// PerUnit and Target are the rule's when it learnt. The model counts in units, so a new value discards it.
	PerUnit float64 `json:"per_unit,omitempty"`
	Target  float64 `json:"target,omitempty"`
	// Primed marks a model that has learnt from past readings, or has given up asking for them.
	Primed bool            `json:"primed,omitempty"`
	Learnt headroom.Memory `json:"learnt,omitzero"`
	// Released is a model of format 1. It is kept as it is until the rule has learnt again.
	Released string   `json:"model,omitempty"`
	Handover handover `json:"handover,omitzero"`
	// Unbounded is when an average last passed what would be its ceiling.
	Unbounded time.Time `json:"unbounded,omitzero"`
}

// A handover is the units that a group had above its forecast when the rule had to learn again.
type handover struct {
	Spare float64   `json:"spare"`
	From  time.Time `json:"from"`
}

// under returns as much of the memory as holds for a rule. The memory may be nil.
func (b *budgetMemory) under(r *MetricRule) budgetMemory {
	if b != nil && b.PerUnit == r.PerUnit && b.Target == r.Target {
		return *b
	}
	return budgetMemory{PerUnit: r.PerUnit, Target: r.Target}
}

// WantsHistory reports whether r has an overload budget and would gain from WithHistory.
func (s State) WantsHistory(r *Rule) bool {
	if r.Metric == nil || r.Metric.OverloadBudget == 0 {
		return false
	}
	known := s.rule(r.Name).Budget.under(r.Metric)
	return !known.Primed || known.Learnt == headroom.Memory{}
}

// A PastReading is a reading from a metric's history.
type PastReading struct {
	Reading
	// Units are those over which an average was taken. Without them a target rule cannot use the reading.
	Units float64
}

// WithHistory trains the forecast of r, a rule of g, on its metric's past readings, oldest first,
// as if it had been running all along. It does nothing unless WantsHistory is true.
func (s State) WithHistory(g *Group, r *Rule, history []PastReading, now time.Time) State {
	if !s.WantsHistory(r) {
		return s
	}
	history = slices.DeleteFunc(slices.Clone(history), func(past PastReading) bool {
		return past.Failure != "" || !isLoad(past.Value) || past.Time.IsZero() || past.Time.After(now) ||
			r.Metric.Target > 0 && (!isLoad(past.Units) || past.Units == 0 || past.Value == 0 && r.Metric.DoubtZero)
	})
	known := s.rule(r.Name).Budget.under(r.Metric)
	var settings headroom.Settings
	samples := make([]headroom.Sample, len(history))
	if len(history) > 0 {
		// Each reading is taken to have arrived as late as the last one, unless that one is stale.
		last := history[len(history)-1].Reading
		late := now.Sub(last.Time)
		if late >= r.Metric.MaxAge {
			late = 0
		}
		settings = g.headroomSettings(r.Metric, last)
		for i, past := range history {
			samples[i] = known.sample(r.Metric, past.Reading, past.Units, past.Time.Add(late))
		}
	}
	known.Learnt, known.Primed = headroom.Trained(settings, samples), true
	return s.withBudget(r.Name, &known)
}

// WithBudgetOf returns s with what r's budget has learnt in another state.
func (s State) WithBudgetOf(other State, r *Rule) State {
	return s.withBudget(r.Name, other.rule(r.Name).Budget)
}

func (s State) withBudget(rule string, budget *budgetMemory) State {
	memory := s.rule(rule)
	memory.Budget = budget
	s.m.Rules = append(slices.DeleteFunc(slices.Clone(s.m.Rules), func(m ruleMemory) bool { return m.Name == rule }), memory)
	return s
}

// Models are what a group's budget rules have learnt, by rule name. They are too large to store
// at every evaluation. So they are saved now and then, and a State stores only the readings since.
type Models map[string]*headroom.Model

// HasModels reports whether any rule has learnt something, whether or not that has been restored.
func (s State) HasModels() bool {
	return slices.ContainsFunc(s.m.Rules, func(m ruleMemory) bool { return m.Budget != nil && m.Budget.Learnt != headroom.Memory{} })
}

// Restored returns a stored state with its models rebuilt from the saved ones, and
// names the rules for which that failed. Decide has those learn again.
func (s State) Restored(saved Models) (_ State, lost []string) {
	s = s.withBudgets(func(rule string, b *budgetMemory) {
		if b.Learnt = b.Learnt.Restored(saved[rule]); b.Learnt.IsJournal() {
			lost = append(lost, rule)
		}
	})
	return s, lost
}

// ModelsToSave returns the models if it is time to save them, and the state to keep once that is done.
func (s State) ModelsToSave() (Models, State) {
	if !slices.ContainsFunc(s.m.Rules, func(m ruleMemory) bool { return m.Budget != nil && m.Budget.Learnt.Due() }) {
		return nil, s
	}
	models := Models{}
	return models, s.withBudgets(func(rule string, b *budgetMemory) {
		if model := b.Learnt.Model(); model != nil {
			models[rule], b.Learnt = model, b.Learnt.Saved()
		}
	})
}

// WithoutModels returns the state for the history, where the decision beside it holds the forecasts' outputs.
func (s State) WithoutModels() State {
	s.m.Rules = slices.Clone(s.m.Rules)
	for i := range s.m.Rules {
		s.m.Rules[i].Budget = nil
	}
	return s
}

func (s State) withBudgets(edit func(rule string, b *budgetMemory)) State {
	s.m.Rules = slices.Clone(s.m.Rules)
	for i, m := range s.m.Rules {
		if m.Budget != nil {
			s.m.Rules[i].Budget = new(*m.Budget)
			edit(m.Name, s.m.Rules[i].Budget)
		}
	}
	return s
}

// Replaying returns the state from which d was made, for deciding again. Budget rules then take d's forecasts.
func (s State) Replaying(d *Decision) State {
	s.m.recorded = d.Proposals
	return s
}

// recordedForecast fills in p.Forecast and p.Base from the decision that is being replayed, if that has one in the
// same units. It returns the size that the forecast called for, and whether a shrink had to wait.
func (s State) recordedForecast(p *Proposal) (size int, settling, ok bool) {
	for _, was := range s.m.recorded {
		if was.Rule == p.Rule && was.Forecast != nil && was.Target == p.Target && was.PerUnit == p.PerUnit {
			if p.Forecast, p.Base, size = was.Forecast, was.Base, was.Size; was.Wanted != nil {
				size = *was.Wanted
			}
			return size, was.Reason == ReasonUnsettled, true
		}
	}
	return 0, false, false
}
