// Package backtest runs policies on recorded load, for the commands simulate and tune. Its
// subpackages read the load, run the model, search settings, and run scenarios and past decisions.
package backtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/rebuild"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/simulate"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/trace"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/tune"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view/report"
	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// A FlagError is a fault in the flags, as opposed to one in a file or a cloud.
type FlagError struct{ error }

func flagErrorf(format string, args ...any) error { return FlagError{fmt.Errorf(format, args...)} }

// A Setup is what simulate and tune share: the load, the model of a unit, and how a run is judged.
type Setup struct {
	Source Source
	Model  simulate.Options
	Limits simulate.Limits
	// Price is that of a unit-hour, or zero.
	Price float64
	// Ceiling is the utilisation above which a rebuilt load is overload, or zero for the default.
	Ceiling float64

	// history is nil unless the load came with the resource's recorded sizes.
	history *rebuild.History
}

// A Policy is a group, and the file that declares it.
type Policy struct {
	File  string
	Group *config.Group
}

// nameAmong returns the file's base name, or its path if another of the policies has that name too.
func (p Policy) nameAmong(all []Policy) string {
	name, uses := filepath.Base(p.File), 0
	for _, other := range all {
		if filepath.Base(other.File) == name {
			uses++
		}
	}
	if uses > 1 {
		return p.File
	}
	return name
}

// Prepare reads the load, and checks it against the group.
func (b *Setup) Prepare(ctx context.Context, g *config.Group) (_ *simulate.Simulation, err error) {
	var tr trace.Trace
	var notes []string
	if b.Source.File != "" {
		tr, err = b.Source.ReadFile()
	} else if notes, err = b.readHistory(ctx, g); err == nil && b.history == nil {
		tr, err = b.Source.readMetric(ctx, g, b.Model)
	}
	if err != nil {
		return nil, err
	}
	s, err := b.simulation(ctx, g, tr, b.Model)
	if err == nil && b.Ceiling > 0 && !s.Rebuilt() {
		err = flagErrorf("--ceiling is for a load that --from rebuilds from utilisation; say with --capacity what a unit serves")
	}
	if err != nil {
		return nil, err
	}
	s.Notes = append(s.Notes, notes...)
	return s, nil
}

// readHistory rebuilds the load with the resource's recorded sizes. A load that
// is a total needs no sizes, so their lack is then only a note.
func (b *Setup) readHistory(ctx context.Context, g *config.Group) (notes []string, err error) {
	total, err := simulate.LoadRule(&g.Policy, b.Model.Rule)
	if err != nil {
		return nil, FlagError{err}
	}
	request := rebuild.Request{Rule: b.Model.Rule, Ceiling: b.Ceiling}
	request.From, request.To = b.Source.Span()
	named := slices.ContainsFunc(g.Policy.Rules, func(r policy.Rule) bool { return r.Name == b.Model.Rule && r.Metric != nil && r.Metric.Target > 0 })
	switch {
	case total == nil && b.Model.Capacity > 0:
		return nil, nil // The flag says that the size never changed.
	case total != nil && (!named || b.Model.Capacity > 0):
		request.Rule = total.Name
	default:
		total = nil
	}
	b.history, err = rebuild.Read(ctx, g, request)
	switch {
	case err == nil:
		b.Source.name = "the history of " + g.Resource.Identity().String()
		return nil, nil
	case total != nil:
		return []string{"what really ran is not shown: " + err.Error()}, nil
	case errors.As(err, new(rebuild.Unrecorded)):
		return nil, fmt.Errorf("the load cannot be rebuilt: %w\nIf the group had N units throughout, give 100/N as --capacity; or give a total with --trace FILE", err)
	}
	return nil, err
}

// simulation runs on the history if there is one, and otherwise on the trace.
func (b *Setup) simulation(ctx context.Context, g *config.Group, tr trace.Trace, model simulate.Options) (*simulate.Simulation, error) {
	if b.history != nil {
		s, lacking, err := b.history.Simulation(ctx, g, model)
		if err == nil {
			s.Notes = append(s.Notes, lacking...)
		}
		return s, err
	}
	// A trace is of memory only if nothing else could be meant.
	for name, query := range g.Queries {
		if query != nil && query.Name == "memory" && name != model.Rule && len(g.Policy.Rules) > 1 {
			model.Untraced = append(model.Untraced, name)
		}
	}
	s, err := simulate.New(g.Policy, tr, model)
	if err != nil {
		return nil, FlagError{err}
	}
	return s, nil
}

// Simulate runs a policy, and then any others on the same load and units. The limits apply only
// to the first. What really ran comes last, if the cloud recorded it.
func (b *Setup) Simulate(ctx context.Context, first Policy, others ...Policy) ([]report.Policy, error) {
	s, err := b.Prepare(ctx, first.Group)
	if err != nil {
		return nil, err
	}
	all := append([]Policy{first}, others...)
	results := []report.Policy{b.result(first.nameAmong(all), first.File, s.Run())}
	results[0].Summary.Exceeded = b.Limits.Exceeded(results[0].Run.Score())
	for _, p := range others {
		other, err := b.prepareBeside(ctx, s, p)
		if err != nil {
			return nil, err
		}
		results = append(results, b.result(p.nameAmong(all), p.File, other.Run()))
	}
	if s.Recording != nil {
		actual := b.result("actual", "", s.Actual())
		actual.Actual = true
		results = append(results, actual)
	}
	return results, nil
}

func (b *Setup) result(name, policyFile string, run simulate.Run) report.Policy {
	return report.Policy{Name: view.Plain(name), Run: run, Summary: run.Summary(policyFile, b.Price)}
}

// prepareBeside gives another policy the load, the capacity and the boot time of s.
func (b *Setup) prepareBeside(ctx context.Context, s *simulate.Simulation, p Policy) (*simulate.Simulation, error) {
	g, model := p.Group.Policy, b.Model
	model.Capacity, model.Boot = s.Capacity, new(time.Duration(s.Boot)*time.Minute)
	if !slices.ContainsFunc(g.Rules, func(r policy.Rule) bool { return r.Name == model.Rule }) {
		model.Rule = ""
	}
	rule, _ := simulate.LoadRule(&g, model.Rule)
	if b.Model.Capacity == 0 && !s.Rebuilt() && rule != nil && rule.Metric.PerUnit != s.Capacity {
		return nil, flagErrorf("one policy has a per_unit of %g and the other of %g; say with --capacity what a unit really serves", s.Capacity, rule.Metric.PerUnit)
	}
	other, err := b.simulation(ctx, p.Group, s.Trace, model)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.File, err)
	}
	return other, nil
}

// Tuning scores a search's result, and writes its settings into a copy of the policy file.
func (b *Setup) Tuning(result tune.Result[simulate.Run], p Policy) (Tuning[simulate.Summary], error) {
	t, err := newTuning(result, p.File, func(c tune.Comparison[simulate.Run]) comparison[simulate.Summary] {
		present, tuned := b.result("present", p.File, c.Present), b.result("tuned", p.File, c.Tuned)
		return comparison[simulate.Summary]{present.Summary, tuned.Summary, func(w io.Writer) error {
			return report.Text(w, []report.Policy{present, tuned})
		}}
	})
	t.Checked.Tuned.Exceeded = result.Exceeded
	return t, err
}
