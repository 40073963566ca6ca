package simulate

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
)

// A Scope says which policy a summary is of, and which minutes it scores.
type Scope struct {
	Policy  string    `json:"policy"`
	Group   string    `json:"group"`
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
	Minutes int       `json:"minutes"`
}

// A Summary is a run's scored figures. Its JSON form is that of --format json.
type Summary struct {
	Scope
	UnitHours float64 `json:"unit_hours"`
	// Cost is absent without a price.
	Cost *float64 `json:"cost,omitempty"`
	// Unserved is a share of the load.
	Unserved          float64 `json:"unserved"`
	MinutesOverloaded int     `json:"minutes_overloaded"`
	Resizes           int     `json:"resizes"`
	ResizesPerDay     float64 `json:"resizes_per_day"`
	Reversals         int     `json:"reversals"`
	Flapping          bool    `json:"flapping"`
	// Ceiling is present if the load was rebuilt from utilisation. Unserved is then the share above that utilisation.
	Ceiling float64 `json:"ceiling,omitempty"`
	// MinutesSaturated are those in which the real group was full, so that their load is only a lower bound.
	MinutesSaturated int `json:"minutes_saturated,omitempty"`

	// The oracle leaves as much load unserved. Waste is the share by which the
	// policy costs more, and is absent if the oracle costs nothing.
	OracleUnitHours float64  `json:"oracle_unit_hours"`
	OracleCost      *float64 `json:"oracle_cost,omitempty"`
	Waste           *float64 `json:"waste,omitempty"`

	Warnings []string `json:"warnings,omitempty"`
	// Exceeded lists the limits that the run broke.
	Exceeded []string `json:"exceeded,omitempty"`
}

// Summary scores the run beside the oracle. The price is that of a unit-hour, or zero.
func (r Run) Summary(policyFile string, price float64) Summary {
	score := r.Score()
	s := Summary{
		Scope:     Scope{Policy: policyFile, Group: r.Group.Name, From: r.Trace.Time(r.LeadIn), To: r.Trace.Time(len(r.Sizes)), Minutes: score.Minutes},
		UnitHours: score.UnitMinutes / 60, Unserved: score.Unserved(), MinutesOverloaded: score.Overloaded,
		Resizes: score.Resizes, ResizesPerDay: score.PerDay(score.Resizes), Reversals: score.Reversals, Flapping: score.Flaps(),
		OracleUnitHours: r.Oracle(score.Lost) / 60, Warnings: slices.Clone(r.Notes),
	}
	if r.Rebuilt() {
		s.Ceiling, s.MinutesSaturated = r.Capacity, Count(r.Recording.Saturated[r.LeadIn:len(r.Sizes)])
	}
	if price > 0 {
		s.Cost, s.OracleCost = new(price*s.UnitHours), new(price*s.OracleUnitHours)
	}
	if s.OracleUnitHours > 0 {
		s.Waste = new(max(0, s.UnitHours/s.OracleUnitHours-1))
	}
	if r.actual {
		s.Warnings = nil
	} else if s.Flapping {
		s.Warnings = append(s.Warnings, fmt.Sprintf(
			"the group flaps: %s times a day it reverses a resize within %d minutes; a longer window or cooldown, or a wider tolerance, would calm it",
			view.Fixed(score.PerDay(score.Reversals), 0), flapMinutes))
	}
	return s
}

// Percent writes a share with three significant digits, so that a small one never reads as none.
func Percent(share float64) string {
	if share > 0 && share < 1e-6 {
		return "<0.0001%"
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(100*share, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64) + "%"
}

// Span writes a number of minutes for a person.
func Span(minutes int) string {
	amount, unit := float64(minutes), "minute"
	if minutes >= minutesPerDay {
		amount, unit = amount/minutesPerDay, "day"
	} else if minutes >= 120 {
		amount, unit = amount/60, "hour"
	}
	if amount = math.Round(10*amount) / 10; amount != 1 {
		unit += "s"
	}
	return fmt.Sprint(amount, " ", unit)
}

// Limits are what a run must stay within. A nil limit is none.
type Limits struct {
	// Unserved is a share of the load, and Overloaded a share of the minutes.
	Unserved, Overloaded *float64
	// Resizes is per day.
	Resizes   *float64
	UnitHours *float64
}

// Exceeded describes each limit that the score breaks.
func (l Limits) Exceeded(s Score) []string {
	number := func(x float64) string { return view.Fixed(x, 1) }
	return slices.Concat(
		CheckLimit(l.Unserved, s.Unserved(), Percent, "of the load unserved", "--max-unserved"),
		CheckLimit(l.Overloaded, float64(s.Overloaded)/float64(s.Minutes), Percent, "of the minutes overloaded", "--max-overloaded"),
		CheckLimit(l.Resizes, s.PerDay(s.Resizes), number, "resizes a day", "--max-resizes"),
		CheckLimit(l.UnitHours, s.UnitMinutes/60, number, "unit-hours", "--max-unit-hours"),
	)
}

// CheckLimit returns one message if the value is above the limit, and otherwise none.
func CheckLimit(limit *float64, value float64, write func(float64) string, what, flag string) []string {
	if limit != nil && value > *limit {
		return []string{fmt.Sprintf("%s %s, above %s %s", write(value), what, flag, write(*limit))}
	}
	return nil
}
