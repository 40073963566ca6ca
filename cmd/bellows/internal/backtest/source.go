package backtest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/simulate"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/trace"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// rangeTimeout bounds the reading of a metric's history.
const rangeTimeout = 5 * time.Minute

// A Source says where the load comes from: a file, or else the history of a rule's metric.
type Source struct {
	// File is a path, "-" for Stdin, or empty.
	File   string
	Stdin  io.Reader
	Format trace.Options
	// From and To are each a time, a duration before now, or empty.
	From, To string

	from, to time.Time
	name     string
}

// Name describes the source, once it has been read.
func (s *Source) Name() string { return s.name }

// Span returns the resolved times.
func (s *Source) Span() (from, to time.Time) { return s.from.Truncate(time.Minute), s.to }

// Resolve turns From and To into times. It must be called before the source is read.
func (s *Source) Resolve(now time.Time) (err error) {
	if s.File == "" && s.From == "" {
		return flagErrorf("give the load: --trace FILE, or --from TIME to read it from the rule's metric")
	}
	now = now.Truncate(time.Minute)
	if s.from, err = s.parseTime(s.From, now); err != nil {
		return flagErrorf("--from: %w", err)
	}
	if s.to, err = s.parseTime(s.To, now); err != nil {
		return flagErrorf("--to: %w", err)
	}
	if s.File == "" && (s.to.IsZero() || s.to.After(now)) {
		s.to = now
	}
	switch {
	case !s.to.IsZero() && !s.from.Before(s.to):
		return flagErrorf("--from must be before %s", s.to.UTC().Format(time.RFC3339))
	case s.File == "" && s.to.Sub(s.from) > trace.MaxSpan:
		return flagErrorf("a trace may cover five years at most")
	}
	return nil
}

func (s *Source) parseTime(text string, now time.Time) (time.Time, error) {
	switch text {
	case "":
		return time.Time{}, nil
	case "now":
		return now, nil
	}
	at, err := trace.ParseTime(text, s.Format)
	if ago, notDuration := field.ParseDuration(strings.TrimPrefix(text, "-")); err != nil && notDuration == nil && strings.ContainsAny(text, "dhms") {
		return now.Add(-ago), nil
	}
	return at, err
}

// ReadFile reads the part of File that lies between the resolved times.
func (s *Source) ReadFile() (trace.Trace, error) {
	in, path := s.Stdin, "standard input"
	if s.File != "-" {
		f, err := os.Open(s.File)
		if err != nil {
			return trace.Trace{}, err
		}
		defer f.Close()
		in, path = f, s.File
	}
	s.name = filepath.Base(path)
	tr, err := trace.Read(in, s.Format)
	if err == nil {
		tr, err = tr.Between(s.from, s.to)
	}
	if err != nil {
		return tr, fmt.Errorf("%s: %w", path, err)
	}
	return tr, nil
}

// readMetric reads the history of the group's per_unit rule or, failing that, of its
// target rule, for a group whose size never changed.
func (s *Source) readMetric(ctx context.Context, g *config.Group, model simulate.Options) (trace.Trace, error) {
	rule, err := simulate.LoadRule(&g.Policy, model.Rule)
	if err != nil {
		return trace.Trace{}, FlagError{err}
	}
	if rule == nil {
		targets := slices.DeleteFunc(slices.Clone(g.Policy.Rules), func(r policy.Rule) bool {
			return r.Metric == nil || cmp.Or(model.Rule, r.Name) != r.Name
		})
		if len(targets) != 1 {
			return trace.Trace{}, flagErrorf("name with --rule the metric rule whose history is the load, or give --trace FILE")
		}
		rule = &targets[0]
	}
	query := g.Queries[rule.Name]
	if query == nil || !query.HasHistory() {
		return trace.Trace{}, fmt.Errorf("the source of rule %s keeps no history; export the load from one that does, and give it with --trace FILE", rule.Name)
	}
	s.name = "the metric of rule " + rule.Name
	readings, err := s.readRange(ctx, query)
	if err != nil {
		return trace.Trace{}, fmt.Errorf("reading %s: %w", s.name, err)
	}
	tr, err := trace.FromReadings(readings)
	if err != nil {
		return tr, fmt.Errorf("%s has %s from %s to %s: %w", s.name, view.Plural(len(readings), "reading"),
			s.from.UTC().Format(time.RFC3339), s.to.UTC().Format(time.RFC3339), err)
	}
	return tr, nil
}

// readRange returns the readings whose periods lie between the resolved times.
func (s *Source) readRange(ctx context.Context, q *cloud.Query) ([]policy.Reading, error) {
	ctx, cancel := context.WithTimeout(ctx, rangeTimeout)
	defer cancel()
	return q.Range(ctx, s.from.Add(q.Period()), s.to)
}
