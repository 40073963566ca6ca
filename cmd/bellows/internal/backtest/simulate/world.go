// Package simulate replays recorded load against a policy, a minute at a time,
// and sets the outcome beside an oracle and models of other autoscalers.
package simulate

import (
	"math"
	"slices"
)

// A World is the load and the conditions that every scaler in a comparison shares.
//
// A launch is billed at once and serves Boot minutes later. Scale-in is
// immediate and takes booting units first. Load that is not served is lost.
type World struct {
	// Load is the number of units that each minute's load would fill.
	Load     []float64
	Min, Max int
	// Boot, Delay and LeadIn are in minutes. The decision at the start of minute t
	// sees minute t-1-Delay, and the first LeadIn minutes are not scored.
	Boot, Delay, LeadIn int
	// Unscored, if set, marks further minutes that a Score leaves out. The oracle does not heed it.
	Unscored []bool
}

// A Score totals the scored minutes of a run. Load is counted in unit-minutes.
type Score struct {
	Minutes     int
	UnitMinutes float64
	Offered     float64
	Lost        float64
	// Overloaded is the number of minutes in which some load was lost.
	Overloaded int
	Resizes    int
	// Reversals is the number of resizes that undid the direction of one made within flapMinutes.
	Reversals int
}

// flapMinutes is the number of minutes within which a change of direction is a reversal.
const flapMinutes = 10

const (
	minutesPerDay = 24 * 60
	// slack allows for the float error of dividing load by capacity.
	slack = 1e-9
)

// Unserved returns the share of the load that was lost.
func (s Score) Unserved() float64 {
	if s.Offered == 0 {
		return 0
	}
	return s.Lost / s.Offered
}

// PerDay turns a count into a daily rate.
func (s Score) PerDay(count int) float64 { return float64(count) * minutesPerDay / float64(s.Minutes) }

// Flaps reports whether the group reversed itself more than twice an hour, and often enough to tell.
func (s Score) Flaps() bool { return s.Reversals >= 4 && s.PerDay(s.Reversals) > 48 }

// Serving returns the units that serve in minute t: those that have been there for a whole boot.
func (w World) Serving(sizes []int, t int) int { return slices.Min(sizes[max(0, t-w.Boot) : t+1]) }

// Lost returns the load of minute t that so many serving units leave unserved.
func (w World) Lost(t, serving int) float64 { return w.beyond(t, float64(serving)) }

func (w World) beyond(t int, serving float64) float64 {
	if lost := w.Load[t] - serving; lost > slack {
		return lost
	}
	return 0
}

// Score totals a run that had the given size in each minute.
func (w World) Score(sizes []int) Score {
	return w.score(sizes, func(t int) float64 { return float64(w.Serving(sizes, t)) })
}

func (w World) score(sizes []int, serving func(t int) float64) Score {
	var s Score
	lastMove, lastMoved := 0, 0
	for t := w.LeadIn; t < len(sizes); t++ {
		if w.Unscored != nil && w.Unscored[t] {
			continue
		}
		s.Minutes++
		s.UnitMinutes += float64(sizes[t])
		s.Offered += w.Load[t]
		if lost := w.beyond(t, serving(t)); lost > 0 {
			s.Lost += lost
			s.Overloaded++
		}
		if t == 0 || sizes[t] == sizes[t-1] {
			continue
		}
		move := sizes[t] - sizes[t-1]
		if move*lastMove < 0 && t-lastMoved <= flapMinutes {
			s.Reversals++
		}
		s.Resizes++
		lastMove, lastMoved = move, t
	}
	return s
}

// sizeFor returns the smallest size within the bounds that holds so many units.
func (w World) sizeFor(units float64) int {
	return max(int(math.Ceil(min(units-slack, float64(w.Max)))), w.Min)
}

// costAt interpolates the cost of losing so much, between two scores.
func costAt(a, b Score, lost float64) float64 {
	if a.Lost == b.Lost {
		return min(a.UnitMinutes, b.UnitMinutes)
	}
	return a.UnitMinutes + (b.UnitMinutes-a.UnitMinutes)*(lost-a.Lost)/(b.Lost-a.Lost)
}
