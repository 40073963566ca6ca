package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/audit"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/simulate"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
)

var (
	auditRuns    = []string{"actual", "this policy", "recommended"}
	auditClasses = []string{"actual", "policy0", "policy1"}
	verdictWords = map[audit.Verdict]string{audit.Unproven: "unproven", audit.NoGain: "nothing to gain", audit.CannotTell: "cannot tell", audit.Failed: "failed"}
)

// AuditText writes each group's figures, and then the fleet's.
func AuditText(w io.Writer, r audit.Report) error {
	return view.Print(w, func(s *view.Screen) {
		for _, g := range r.Groups {
			s.Line(view.Normal, g.Name+"  ("+g.Resource+")")
			if g.Scored != nil {
				s.Details(cells(groupTable(g)))
			}
			s.Line(map[audit.Verdict]view.Tone{audit.Saves: view.Good, audit.Failed: view.Bad}[g.Verdict], "  "+finding(g))
			for _, text := range remarks(g) {
				s.Line(view.Faint, "  "+text)
			}
			s.Gap()
		}
		s.Table("", cells(fleetTable(r)))
		s.Gap()
		s.Line(view.Normal, conclusion(r))
	})
}

// AuditHTML returns one page that needs nothing else and runs no script.
func AuditHTML(r audit.Report) []byte {
	var p page
	p.Head("What Bellows would have saved", style, "")
	p.Add("</head><body><main>\n<h1>What Bellows would have saved</h1><p class=muted>From the history of %v to %v UTC. The figures are those of its later part, which had no say in the recommendations.</p>\n<p><b>%v</b></p>\n<table>",
		r.From.Format(minuteLayout), r.To.Format(minuteLayout), conclusion(r))
	for i, row := range fleetTable(r) {
		switch {
		case i == 0:
			p.Add("<tr><th scope=row class=muted>%v</th><th scope=col>%v</th><th scope=col class=wide>%v</th><th scope=col class=wide>%v</th><th scope=col>%v</th></tr>\n", row[0], row[1], row[2], row[3], row[4])
			continue
		case i <= len(r.Groups):
			p.Add(`<tr><th scope=row><a href="#group%v">%v</a></th>`, i, row[0])
		default:
			p.Add("<tr class=total><th scope=row>%v</th>", row[0])
		}
		p.Add("<td>%v</td><td class=wide>%v</td><td class=wide>%v</td><td>%v</td></tr>\n", row[1], row[2], row[3], row[4])
	}
	p.Add("</table>\n")
	for i, g := range r.Groups {
		p.Add("<section class=group id=group%v><h2>%v <span class=muted>%v</span></h2><p>%v</p>\n", i+1, g.Name, g.Resource, finding(g))
		if g.Scored != nil {
			p.Add("<div class=pair><div>")
			p.table(auditClasses, groupTable(g))
			p.Add("</table>")
			for _, text := range remarks(g) {
				p.Add("<p class=muted>%v</p>", text)
			}
			p.Add("</div><div>")
			p.auditChart(g)
			p.Add("</div></div>")
		}
		p.Add("</section>\n")
	}
	p.Add(`<p class="muted group">Only the actual column was measured. The others are simulated: load is spread evenly, a unit is billed while it boots,
no launch fails, and nothing queues or slows down.</p></main></body></html>
`)
	return []byte(p.String())
}

func (p *page) auditChart(g audit.Group) {
	var all []line
	for i, columns := range g.Chart.Runs {
		all = append(all, line{auditClasses[i], columns})
	}
	// The last line is the one whose overloads are marked: the recommended one, or else the actual one.
	marked := auditRuns[2]
	if all[1].class += " behind"; len(all) == 2 {
		marked = auditRuns[0]
		slices.Reverse(all)
	}
	c := plot{p, 170, 0, peak(1, all...)}
	c.open(g.Name + ": units serving, and units needed; scored right of the dashed line")
	c.timeTicks(g.Chart.Start, g.Chart.Minutes)
	c.capacities(all...)
	c.Add("<line class=divide x1=%v%% x2=%[1]v%% y2=100%% />", 100*float64(g.Chart.Split)/float64(g.Chart.Minutes))
	c.close()
	p.Add("<p>")
	p.key("load", "needed")
	for i := range all {
		p.key(auditClasses[i], auditRuns[i])
	}
	p.key("over", marked+" overload")
	if slices.ContainsFunc(all[0].columns, func(col simulate.Column) bool { return col.Saturated }) {
		p.key("saturated", "saturated")
	}
	p.Add("</p>")
}

func groupTable(g audit.Group) [][]string {
	part := g.Scored
	rows := [][]string{append([]string{""}, auditRuns...)}
	add := func(name string, of func(audit.Figures) string) {
		recommended := "–"
		if part.Recommended != nil {
			recommended = of(*part.Recommended)
		}
		rows = append(rows, []string{name, of(part.Actual), of(part.Policy), recommended})
	}
	add("Unit-hours", func(f audit.Figures) string { return view.Fixed(f.UnitHours, 1) })
	if part.Actual.Cost != nil {
		add("Cost", func(f audit.Figures) string { return amount(f.Bill) })
	}
	add(overloadName(g.Metric, g.Ceiling), func(f audit.Figures) string { return simulate.Percent(f.Overload) })
	add("Minutes overloaded", func(f audit.Figures) string { return minutesOf(f.MinutesOverloaded, part.Minutes) })
	add("Resizes", func(f audit.Figures) string { return resizesIn(f.Resizes, part.Minutes) })
	return rows
}

func finding(g audit.Group) string {
	if g.Verdict == audit.Saves {
		return fmt.Sprintf("saves %.0f%% with %s", 100*g.Saving.Share, g.Change)
	}
	return verdictWords[g.Verdict] + ": " + g.Reason
}

func remarks(g audit.Group) []string {
	if g.Scored == nil {
		return nil
	}
	length := func(p *audit.Part) string { return simulate.Span(p.Minutes + p.Missing) }
	return append([]string{fmt.Sprintf("scored on the %s from %s UTC; settings were chosen on the %s before",
		length(g.Scored), g.Scored.From.Format(minuteLayout), length(g.Chosen))}, g.Notes...)
}

// amount writes the cost or, without a price, the unit-hours.
func amount(b audit.Bill) string {
	return cmp.Or(cost(b.Cost), view.Fixed(b.UnitHours, 1))
}

// fleetTable has a row of headings, one for each group, and the total.
func fleetTable(r audit.Report) [][]string {
	saving := func(s audit.Saving) string { return fmt.Sprintf("%s (%.0f%%)", amount(s.Bill), 100*s.Share) }
	rows := [][]string{slices.Concat([]string{"Unit-hours"}, auditRuns, []string{"saving"})}
	if r.Total.Actual.Cost != nil {
		rows[0][0] = "Cost"
	}
	for _, g := range r.Groups {
		row := []string{g.Name, "–", "–", "–", cmp.Or(verdictWords[g.Verdict], saving(g.Saving))}
		if g.Scored != nil {
			row[1], row[2] = amount(g.Scored.Actual.Bill), amount(g.Scored.Policy.Bill)
		}
		if g.Verdict == audit.Saves {
			row[3] = amount(g.Scored.Recommended.Bill)
		}
		rows = append(rows, row)
	}
	t := r.Total
	return append(rows, []string{"Total", amount(t.Actual), amount(t.Policy), amount(t.Recommended), saving(t.Saving)})
}

func conclusion(r audit.Report) string {
	t := r.Total
	judged := view.Plural(t.Groups, "group")
	if t.Groups < len(r.Groups) {
		judged = fmt.Sprintf("the %s of %d that could be judged", judged, len(r.Groups))
	}
	monthly := amount(t.Saving.Monthly)
	if t.Saving.Monthly.Cost == nil {
		monthly += " unit-hours"
	}
	switch {
	case t.Groups == 0:
		return "No group could be judged."
	case t.Saving.Share == 0 && r.Groups[0].Verdict == audit.Unproven:
		return "No saving was proven on " + judged + "."
	case t.Saving.Share == 0:
		return "There is nothing to gain on " + judged + "."
	}
	return fmt.Sprintf("Bellows would have saved %.0f%% on %s, with no more overload. At that rate, 30 days save %s.", 100*t.Saving.Share, judged, monthly)
}
