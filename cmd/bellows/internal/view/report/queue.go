package report

import (
	"bufio"
	"fmt"
	"io"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/queue"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/simulate"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
)

// A QueuePolicy is one run on a queue with its figures, under the name that tells it from the other.
type QueuePolicy struct {
	Name    string
	Run     queue.Run
	Summary queue.Summary
}

// figures returns the policy's column of the table, which begins with its name.
func (p QueuePolicy) figures() []figure {
	s := p.Summary
	whole := func(n int) string { return view.Fixed(float64(n), 0) }
	return []figure{
		{"", p.Name},
		{"Jobs", whole(s.Jobs)},
		{"Median wait", view.Seconds(s.MedianWait)},
		{"95th percentile", view.Seconds(s.P95Wait)},
		{"Worst wait", view.Seconds(s.WorstWait)},
		{"Jobs over " + view.Duration(p.Run.MaxWait), fmt.Sprintf("%s (%s)", whole(s.LateJobs), simulate.Percent(s.Late))},
		{"Jobs cut off", whole(s.CutOff)},
		{"Unit-hours", view.Fixed(s.UnitHours, 1)},
		{"Cost", cost(s.Cost)},
		{"Resizes", fmt.Sprintf("%s (%s a day)", whole(s.Resizes), view.Fixed(s.ResizesPerDay, 0))},
	}
}

// queueConditions describes what a run was scored on.
func queueConditions(p QueuePolicy) string {
	r := p.Run
	text := fmt.Sprintf("%s from %s UTC", simulate.Span(p.Summary.Minutes), p.Summary.From.Format(minuteLayout))
	if r.LeadIn > 0 {
		text += ", after a lead-in of " + simulate.Span(r.LeadIn)
	}
	text += fmt.Sprintf(". A job takes %s on average. A unit runs %d at once and boots in %s", view.Seconds(r.JobTimes.Mean), r.Concurrency, view.Duration(r.Boot))
	if r.Delay > 0 {
		text += "; metrics are " + view.Duration(r.Delay) + " late"
	}
	return text + "."
}

// QueueText writes the policies' figures side by side.
func QueueText(w io.Writer, policies []QueuePolicy) error {
	return printTable(w, policies[0].Summary.Group+": "+queueConditions(policies[0]), table(policies))
}

// queueCSV writes a row for each minute, those of the lead-in too.
func queueCSV(w io.Writer, r queue.Run) error {
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, "time,arrivals,size,running,waiting,in_flight,worst_wait_seconds,late,cut_off,scored,reason")
	for t, m := range r.Minutes {
		fmt.Fprintf(out, "%s,%d,%d,%d,%d,%d,%.3f,%d,%d,%t,%s\n", r.Time(t).Format(time.RFC3339),
			m.Jobs, m.Size, m.Running, m.Waiting, m.InFlight, m.Worst, m.Late, m.CutOff, t >= r.LeadIn, m.Reason)
	}
	return out.Flush()
}

var queueClasses = []string{"policy0", "policy1"}

func queueHTML(source string, policies []QueuePolicy) []byte {
	var p page
	first := policies[0]
	p.begin(first.Summary.Group, source, queueConditions(first))
	for _, policy := range policies {
		p.warnings(policy.Name, policy.Summary.Exceeded, policy.Summary.Warnings)
	}
	p.Add("<div class=pair><section><h2>Results</h2>")
	p.table(queueClasses, table(policies))
	p.Add("</table></section></div>\n")

	r := first.Run
	p.queueChart("Size", "Units that the arrivals fill", policies,
		func(t int) float64 { return r.Arrivals[t] / 60 * r.JobTimes.Mean / float64(r.Concurrency) },
		func(m queue.Minute) float64 { return float64(m.Size) })
	p.queueChart("Longest wait, in seconds", "In time", policies,
		func(int) float64 { return r.MaxWait.Seconds() },
		func(m queue.Minute) float64 { return m.Worst })
	p.Add("<p class=muted>Jobs arrive at random within each minute and start in order. No job fails, and no launch does.</p></main></body></html>\n")
	return []byte(p.String())
}

// queueChart draws a line for each policy, over an area that they share.
func (p *page) queueChart(title, areaName string, policies []QueuePolicy, area func(t int) float64, value func(queue.Minute) float64) {
	r := policies[0].Run
	from, to := r.LeadIn, len(r.Minutes)
	per := (to - from + maxColumns - 1) / maxColumns
	p.Add("<h2>%v</h2><p>", title)
	p.key("load", areaName)
	all := make([]line, len(policies))
	for i, policy := range policies {
		p.key(queueClasses[i], policy.Name)
		all[i] = line{queueClasses[i], make([]simulate.Column, (to-from+per-1)/per)}
		for t := from; t < to; t++ {
			c := &all[i].columns[(t-from)/per]
			c.Load, c.Capacity = max(c.Load, area(t)), max(c.Capacity, value(policy.Run.Minutes[t]))
		}
	}
	p.Add("</p>\n")
	c := plot{p, 1.5 * timelineHeight, 0, peak(1, all...)}
	c.open("The peak of every " + simulate.Span(per))
	c.timeTicks(r.Time(from), to-from)
	c.capacities(all...)
	c.close()
}
