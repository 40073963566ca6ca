// Package report writes the outcome of simulations: as a table, as CSV, and as a web page.
package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/simulate"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
)

// A Policy is one run with its figures, under the name that tells it from the other.
type Policy struct {
	Name    string
	Run     simulate.Run
	Summary simulate.Summary
	// Actual marks what really ran.
	Actual bool

	// class gives the run its colour.
	class string
}

// arranged returns the policies as they are shown, with what really ran before the others.
func arranged(policies []Policy) (shown []Policy) {
	for i, p := range policies {
		if p.class = fmt.Sprint("policy", i); p.Actual {
			p.class = "actual"
			shown = slices.Insert(shown, 0, p)
		} else {
			shown = append(shown, p)
		}
	}
	return shown
}

// A figure is one of a run's results, under the name of its row in the table.
type figure struct{ name, value string }

// overloadName names the share of the load that is overload. The metric is empty unless the load was rebuilt from it.
func overloadName(metric string, ceiling float64) string {
	if metric == "" {
		return "Load unserved"
	}
	return fmt.Sprintf("Load above %s %s", simulate.Percent(ceiling), metric)
}

func minutesOf(part, all int) string {
	return fmt.Sprintf("%s (%s)", view.Fixed(float64(part), 0), simulate.Percent(float64(part)/float64(all)))
}

func resizesIn(resizes, minutes int) string {
	return fmt.Sprintf("%s (%s a day)", view.Fixed(float64(resizes), 0), view.Fixed(simulate.Score{Minutes: minutes}.PerDay(resizes), 0))
}

// figures returns the policy's column of the table, which begins with its name.
func (p Policy) figures() []figure {
	s, metric, waste := p.Summary, "", "–"
	if p.Run.Rebuilt() {
		metric = p.Run.Recording.Metric
	}
	if s.Waste != nil {
		waste = simulate.Percent(*s.Waste)
	}
	return []figure{
		{"", p.Name},
		{"Unit-hours", view.Fixed(s.UnitHours, 1)},
		{"Cost", cost(s.Cost)},
		{overloadName(metric, p.Run.Capacity), simulate.Percent(s.Unserved)},
		{"Minutes overloaded", minutesOf(s.MinutesOverloaded, s.Minutes)},
		{"Resizes", resizesIn(s.Resizes, s.Minutes)},
		{"Oracle's unit-hours", view.Fixed(s.OracleUnitHours, 1)},
		{"Oracle's cost", cost(s.OracleCost)},
		{"Waste above the oracle", waste},
	}
}

// cost is empty without a price.
func cost(amount *float64) string {
	if amount == nil {
		return ""
	}
	return view.Fixed(*amount, 2)
}

const minuteLayout = "2006-01-02 15:04"

// conditions describes what a run was scored on.
func conditions(p Policy) string {
	r, s := p.Run, p.Summary
	text := fmt.Sprintf("%s from %s UTC", simulate.Span(s.Minutes), s.From.Format(minuteLayout))
	if r.LeadIn > 0 {
		text += ", after a lead-in of " + simulate.Span(r.LeadIn)
	}
	serves := "serves " + strconv.FormatFloat(r.Capacity, 'f', -1, 64)
	if r.Rebuilt() {
		serves = fmt.Sprintf("is overloaded above %s %s", simulate.Percent(r.Capacity), r.Recording.Metric)
	}
	text += fmt.Sprintf(". A unit %s and boots in %s", serves, simulate.Span(r.Boot))
	if r.Delay > 0 {
		text += "; metrics are " + simulate.Span(r.Delay) + " late"
	}
	return text + "."
}

// table sets the policies' figures side by side, under a row of their names. It leaves out a figure that has no value.
func table[P interface{ figures() []figure }](policies []P) (rows [][]string) {
	for i, f := range policies[0].figures() {
		row := []string{f.name}
		for _, p := range policies {
			row = append(row, p.figures()[i].value)
		}
		if i == 0 || f.value != "" {
			rows = append(rows, row)
		}
	}
	return rows
}

func cells(rows [][]string) (all [][]view.Cell) {
	for _, row := range rows {
		all = append(all, view.Cells(view.Normal, row...))
	}
	return all
}

// Text writes the policies' figures side by side.
func Text(w io.Writer, policies []Policy) error {
	return printTable(w, policies[0].Summary.Group+": "+conditions(policies[0]), table(arranged(policies)))
}

// printTable leaves out the row of names if there is only one policy.
func printTable(w io.Writer, title string, rows [][]string) error {
	if names := rows[0][1:]; len(names) == 1 {
		rows = rows[1:]
	}
	return view.Print(w, func(s *view.Screen) {
		s.Line(view.Normal, title)
		s.Gap()
		s.Details(cells(rows))
	})
}

// loadCSV writes a row for each minute, those of the lead-in too. Loads are in the trace's terms.
func loadCSV(w io.Writer, r simulate.Run) error {
	out := bufio.NewWriter(w)
	fmt.Fprint(out, "time,load,size,serving,unserved,scored,reason")
	if r.Recording != nil {
		fmt.Fprint(out, ",actual,saturated,missing")
	}
	for t, size := range r.Sizes {
		load, serving, unserved := r.Trace.Load[t], r.Serving(r.Sizes, t), 0.0
		if r.Lost(t, serving) > 0 {
			unserved = load - float64(serving)*r.Capacity
		}
		fmt.Fprintf(out, "\n%s,%s,%d,%d,%.10g,%t,%s", r.Trace.Time(t).Format(time.RFC3339),
			strconv.FormatFloat(load, 'f', -1, 64), size, serving, unserved, t >= r.LeadIn, r.Reasons[t])
		if past := r.Recording; past != nil {
			fmt.Fprintf(out, ",%d,%t,%t", past.Sizes[t], past.Saturated[t], past.Missing[t])
		}
	}
	fmt.Fprintln(out)
	return out.Flush()
}
