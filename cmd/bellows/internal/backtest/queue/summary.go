package queue

import (
	"fmt"
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/simulate"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
)

// A Summary is a run's scored figures. Its JSON form is that of --format json.
type Summary struct {
	simulate.Scope
	Jobs       int     `json:"jobs"`
	MedianWait float64 `json:"median_wait_seconds"`
	P95Wait    float64 `json:"p95_wait_seconds"`
	WorstWait  float64 `json:"worst_wait_seconds"`
	MaxWait    float64 `json:"max_wait_seconds"`
	// Late is the share of the jobs that waited longer than MaxWait.
	Late     float64 `json:"late"`
	LateJobs int     `json:"late_jobs"`
	CutOff   int     `json:"jobs_cut_off"`

	UnitHours float64 `json:"unit_hours"`
	// Cost is absent without a price.
	Cost          *float64 `json:"cost,omitempty"`
	Resizes       int      `json:"resizes"`
	ResizesPerDay float64  `json:"resizes_per_day"`

	Warnings []string `json:"warnings,omitempty"`
	// Exceeded lists the limits that the run broke.
	Exceeded []string `json:"exceeded,omitempty"`
}

// Summary scores the run. The price is that of a unit-hour, or zero.
func (r Run) Summary(policyFile string, price float64) Summary {
	minutes := len(r.Minutes) - r.LeadIn
	s := Summary{
		Scope: simulate.Scope{Policy: policyFile, Group: r.Group.Name, From: r.Time(r.LeadIn), To: r.Time(len(r.Minutes)), Minutes: minutes},
		Jobs:  r.Jobs, MedianWait: r.Waits.quantile(0.5), P95Wait: r.Waits.quantile(0.95), WorstWait: r.Waits.Worst,
		MaxWait: r.MaxWait.Seconds(), Late: r.LateShare(), LateJobs: r.Late, CutOff: r.CutOff,
		UnitHours: r.UnitSeconds / 3600, Resizes: r.Resizes, ResizesPerDay: float64(r.Resizes) * 24 * 60 / float64(minutes),
		Warnings: slices.Clone(r.Notes),
	}
	if price > 0 {
		s.Cost = new(price * s.UnitHours)
	}
	warn := func(format string, args ...any) { s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...)) }
	var lateAtMax int
	for _, m := range r.Minutes[r.LeadIn:] {
		if m.Size >= r.Max {
			lateAtMax += m.Late
		}
	}
	if r.Jobs == 0 {
		warn("no job arrived; check the trace and --arrivals-per")
	}
	if 2*lateAtMax > r.Late {
		warn("most late jobs arrived while the group was at its max of %d", r.Max)
	}
	if 100*r.Left > r.Jobs {
		warn("%s jobs were still waiting at the end, and count with their wait until then", view.Fixed(float64(r.Left), 0))
	}
	if r.CutOff > 0 {
		warn("smaller sizes stopped busy units; if the workers protect their jobs, give --protected")
	}
	return s
}

// Limits are what a run must stay within. A nil limit is none.
type Limits struct {
	// Late is a share of the jobs, and CutOff a number of them.
	Late, CutOff *float64
	P95, Worst   *time.Duration
	// Resizes is per day.
	Resizes, UnitHours *float64
}

// Exceeded describes each limit that the figures break.
func (l Limits) Exceeded(s Summary) []string {
	seconds := func(d *time.Duration) *float64 {
		if d == nil {
			return nil
		}
		return new(d.Seconds())
	}
	return slices.Concat(
		simulate.CheckLimit(l.Late, s.Late, simulate.Percent, "of the jobs late", "--max-late"),
		simulate.CheckLimit(seconds(l.P95), s.P95Wait, view.Seconds, "as the 95th percentile of the waits", "--max-p95-wait"),
		simulate.CheckLimit(seconds(l.Worst), s.WorstWait, view.Seconds, "as the worst wait", "--max-worst-wait"),
		simulate.CheckLimit(l.CutOff, float64(s.CutOff), view.Number, "jobs cut off", "--max-cut-off"),
		simulate.CheckLimit(l.Resizes, s.ResizesPerDay, view.Number, "resizes a day", "--max-resizes"),
		simulate.CheckLimit(l.UnitHours, s.UnitHours, view.Number, "unit-hours", "--max-unit-hours"),
	)
}
