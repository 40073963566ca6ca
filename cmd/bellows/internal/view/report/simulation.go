package report

import (
	"io"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/queue"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/simulate"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
)

// A Simulation is the outcome of simulate, with or without a queue, in each of its forms.
type Simulation struct {
	// The CSV has only the first policy.
	Text, JSON, CSV func(io.Writer) error
	// HTML returns one page that needs nothing else and runs no script.
	HTML func() []byte
	// Warnings name their policy if several were run. Exceeded are the limits that the first did not keep.
	Warnings, Exceeded []string
}

// summaries is the JSON of a Simulation without a queue.
type summaries struct {
	simulate.Summary
	Compared *simulate.Summary `json:"compared,omitempty"`
	Actual   *simulate.Summary `json:"actual,omitempty"`
}

// OfLoad reports on runs without a queue. Source says where the trace came from.
func OfLoad(source string, policies []Policy) Simulation {
	all := summaries{Summary: policies[0].Summary}
	for _, p := range policies[1:] {
		if p.Actual {
			all.Actual = &p.Summary
		} else {
			all.Compared = &p.Summary
		}
	}
	s := Simulation{
		Text:     func(w io.Writer) error { return Text(w, policies) },
		JSON:     func(w io.Writer) error { return view.JSON(w, all) },
		CSV:      func(w io.Writer) error { return loadCSV(w, policies[0].Run) },
		HTML:     func() []byte { return loadHTML(source, policies) },
		Exceeded: all.Exceeded,
	}
	for _, p := range policies {
		s.warn(p.Name, all.Compared != nil, p.Summary.Warnings)
	}
	return s
}

// queueSummaries is the JSON of a Simulation with a queue.
type queueSummaries struct {
	queue.Summary
	Compared *queue.Summary `json:"compared,omitempty"`
}

// OfQueue is OfLoad for runs with a queue.
func OfQueue(source string, policies []QueuePolicy) Simulation {
	all := queueSummaries{Summary: policies[0].Summary}
	if len(policies) > 1 {
		all.Compared = &policies[1].Summary
	}
	s := Simulation{
		Text:     func(w io.Writer) error { return QueueText(w, policies) },
		JSON:     func(w io.Writer) error { return view.JSON(w, all) },
		CSV:      func(w io.Writer) error { return queueCSV(w, policies[0].Run) },
		HTML:     func() []byte { return queueHTML(source, policies) },
		Exceeded: all.Exceeded,
	}
	for _, p := range policies {
		s.warn(p.Name, all.Compared != nil, p.Summary.Warnings)
	}
	return s
}

func (s *Simulation) warn(policy string, named bool, warnings []string) {
	for _, text := range warnings {
		if named {
			text = policy + ": " + text
		}
		s.Warnings = append(s.Warnings, text)
	}
}
