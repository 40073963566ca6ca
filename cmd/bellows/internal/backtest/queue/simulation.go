package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/trace"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// These keep a run within minutes, and within a gigabyte.
const (
	maxJobs  = 1e9
	maxSlots = 1e6
	maxTicks = 5e6
	maxLag   = 6 * time.Hour
)

// Options describe what the policy file does not. Those that are zero are taken from the rule.
type Options struct {
	// Rule names the rule on the queue, if there is more than one.
	Rule        string
	JobTimes    JobTimes
	Concurrency int
	MaxWait     time.Duration
	Protected   bool
	// Per is the time in which the trace's values count arrivals. Like Tick, it is a minute if zero.
	Per, Tick time.Duration
	// Boot is nil for the group's warmup.
	Boot          *time.Duration
	Delay, LeadIn time.Duration
}

// A Simulation is a policy and a trace of arrivals, checked and ready to run.
type Simulation struct {
	world
	// Group has only the rule on the queue.
	Group policy.Group
	Start time.Time
	// Delay is how late every reading is. Rates are later still, by a minute, as CloudWatch's are.
	Delay time.Duration
	// Notes say where the simulated group differs from the real one.
	Notes []string
}

// FindRule returns the rule that reads the queue: the named one, or else the only one that could.
func FindRule(g *policy.Group, name string) (policy.Rule, error) {
	var names []string
	var onQueue, totals []policy.Rule
	for _, r := range g.Rules {
		switch names = append(names, r.Name); {
		case r.Metric == nil || cmp.Or(name, r.Name) != r.Name:
		case r.Metric.Waits() || r.Metric.Queue != nil && r.Metric.PerUnit > 0:
			onQueue = append(onQueue, r)
		case r.Metric.PerUnit > 0 && !r.Metric.OfGroup:
			totals = append(totals, r)
		}
	}
	if len(onQueue) == 0 {
		onQueue = totals
	}
	switch {
	case len(onQueue) == 1:
		return onQueue[0], nil
	case len(onQueue) > 1:
		return policy.Rule{}, fmt.Errorf("say with --rule which rule of group %q reads the queue: %s", g.Name, strings.Join(names, ", "))
	case name != "" && !slices.Contains(names, name):
		return policy.Rule{}, fmt.Errorf("group %q has no rule %q; %s", g.Name, name, field.Suggest(name, names))
	}
	return policy.Rule{}, fmt.Errorf("a backtest with a queue needs a rule with max_wait, or with per_unit on the queue's length, and group %q has none such", g.Name)
}

// New prepares a simulation. Its errors name the flag that would fix them.
func New(g policy.Group, tr trace.Trace, o Options) (*Simulation, error) {
	rule, err := FindRule(&g, o.Rule)
	if err != nil {
		return nil, err
	}
	stated := cmp.Or(rule.Metric.Queue, &policy.QueueRule{})
	s := &Simulation{Start: tr.Start, Delay: o.Delay, world: world{
		JobTimes: o.JobTimes, Concurrency: cmp.Or(o.Concurrency, stated.Concurrency, 1), Min: g.Min, Max: g.Max,
		Tick: cmp.Or(o.Tick, time.Minute), Boot: *cmp.Or(o.Boot, &g.Warmup), MaxWait: cmp.Or(o.MaxWait, stated.MaxWait),
		Protected: o.Protected, LeadIn: int((o.LeadIn + time.Minute - 1) / time.Minute),
	}}
	s.JobTimes.Mean = cmp.Or(s.JobTimes.Mean, stated.JobTime.Seconds())
	var jobs float64
	for _, count := range tr.Load {
		perMinute := count / cmp.Or(o.Per, time.Minute).Minutes()
		s.Arrivals, jobs = append(s.Arrivals, perMinute), jobs+perMinute
	}
	if err := errors.Join(s.check(jobs), s.use(g, rule)); err != nil {
		return nil, err
	}
	if o.Concurrency == 0 && stated.Concurrency == 0 {
		s.Notes = append(s.Notes, "each unit is taken to run one job at a time; if not, give --concurrency")
	}
	if step := tr.Step.Round(time.Second); o.Per == 0 && (step >= 2*time.Minute || step > 0 && step <= 30*time.Second) {
		s.Notes = append(s.Notes, fmt.Sprintf("the samples are %s apart, and each is taken for jobs a minute; if each is a sum, give --arrivals-per %[1]s", view.Duration(step)))
	}
	if tr.Gap > max(30*time.Minute, 3*tr.Step) {
		s.Notes = append(s.Notes, fmt.Sprintf("the trace has no sample for %s from %s, and holds its last value", view.Roughly(tr.Gap), tr.GapAt.Format(time.RFC3339)))
	}
	if tr.Skipped > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("rows skipped for want of a load or a time: %d", tr.Skipped))
	}
	s.world = s.withJobsCounted()
	return s, nil
}

func (s *Simulation) check(jobs float64) error {
	switch {
	case s.JobTimes.Mean == 0:
		return errors.New("the rule has no job_time, so say how long jobs take with --job-time or --job-times")
	case s.MaxWait == 0:
		return errors.New("the rule has no max_wait, so say with --max-wait when a job is late")
	case s.Tick < time.Second || time.Minute%s.Tick != 0:
		return errors.New("--tick must be a second or more and divide a minute, such as 15s or 1m")
	case s.Boot > maxLag || s.Delay > maxLag:
		return errors.New("the boot and the delay may each be six hours at most; set --boot and --delay")
	case s.LeadIn >= len(s.Arrivals):
		return fmt.Errorf("--lead-in leaves nothing to score: the trace lasts %s", view.Roughly(time.Duration(len(s.Arrivals))*time.Minute))
	case jobs > maxJobs:
		return fmt.Errorf("the trace has %.3g jobs, and a backtest runs a billion at most; check --arrivals-per, or shorten it with --from and --to", jobs)
	case len(s.Arrivals)*s.ticksPerMinute() > maxTicks:
		return errors.New("the trace has more than five million ticks; lengthen --tick, or shorten it with --from and --to")
	}
	return nil
}

// use makes the simulation one of g, with only the given rule.
func (s *Simulation) use(g policy.Group, rule policy.Rule) error {
	if float64(g.Max)*float64(s.Concurrency) > maxSlots {
		return fmt.Errorf("group %q may have %d units of %d jobs each, and a backtest has a million slots at most; lower its max", g.Name, g.Max, s.Concurrency)
	}
	for _, r := range g.Rules {
		if r.Name != rule.Name {
			s.Notes = append(s.Notes, fmt.Sprintf("rule %s is left out, since only the queue of rule %s is simulated", r.Name, rule.Name))
		}
	}
	if g.Rules = []policy.Rule{rule}; g.Mode == policy.Shadow {
		g.Mode = policy.Active
	}
	s.Group, s.Min, s.Max = g, g.Min, g.Max
	return nil
}

// Beside returns the simulation of another policy, on the same jobs and workers.
func (s *Simulation) Beside(g policy.Group) (*Simulation, error) {
	rule, err := FindRule(&g, s.Group.Rules[0].Name)
	if err != nil {
		if rule, err = FindRule(&g, ""); err != nil {
			return nil, err
		}
	}
	other := *s
	other.Notes = nil
	return &other, other.use(g, rule)
}

// With returns the simulation with rule in place of its own.
func (s *Simulation) With(rule policy.Rule) *Simulation {
	other := *s
	other.Group.Rules = []policy.Rule{rule}
	return &other
}

// Time returns the start of minute t.
func (s *Simulation) Time(t int) time.Time { return s.Start.Add(time.Duration(t) * time.Minute) }

// A Run is what a policy did in a simulation.
type Run struct {
	*Simulation
	*outcome
}

// Run takes the real policy through the trace in closed loop, unless ctx ends first.
func (s *Simulation) Run(ctx context.Context) (Run, error) {
	var state policy.State
	rule, readings := s.Group.Rules[0], map[string]policy.Reading{}
	seen := make([]snapshot, 0, len(s.Arrivals)*s.ticksPerMinute())
	o, err := s.run(ctx, func(now snapshot) (int, policy.Reason) {
		seen = append(seen, now)
		if known := len(seen) - int((s.Delay+s.Tick-1)/s.Tick); known > 0 {
			readings[rule.Name] = s.read(rule.Metric, seen[:known])
		}
		at := s.Start.Add(time.Duration(now.tick) * s.Tick)
		d, next := policy.Decide(&s.Group, state, policy.Observation{Size: now.size, Running: now.running, Readings: readings}, at)
		state = next.Resized(d.To, at)
		return d.To, d.Cause.Reason
	})
	return Run{s, o}, err
}

// read returns the rule's reading, given the ticks that its source has seen.
func (s *Simulation) read(rule *policy.MetricRule, seen []snapshot) policy.Reading {
	last, perMinute := seen[len(seen)-1], s.ticksPerMinute()
	r := policy.Reading{Value: float64(last.waiting + last.inFlight), Time: s.Start.Add(time.Duration(last.tick) * s.Tick)}
	if rule.Queue != nil {
		r.InFlight = &policy.Reading{Value: float64(last.inFlight), Time: r.Time}
	}
	if end := last.tick/perMinute - 1; rule.Waits() && end >= 1 {
		from, to := seen[(end-1)*perMinute], seen[end*perMinute]
		r.Arrivals = &policy.Reading{Value: float64(to.arrived-from.arrived) / 60, Time: s.Time(end), Period: time.Minute}
		r.Completions = &policy.Reading{Value: float64(to.finished-from.finished) / 60, Time: s.Time(end), Period: time.Minute}
	}
	return r
}
