package report

import (
	_ "embed"
	"math"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/simulate"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view/markup"
)

//go:embed page.css
var style string

type page struct{ markup.Builder }

func loadHTML(source string, policies []Policy) []byte {
	var p page
	first := policies[0]
	p.begin(first.Summary.Group, source, conditions(first))
	for _, policy := range policies {
		p.warnings(policy.Name, policy.Summary.Exceeded, policy.Summary.Warnings)
	}

	policies = arranged(policies)
	var classes []string
	for _, policy := range policies {
		classes = append(classes, policy.class)
	}
	p.Add("<div class=pair><section><h2>Results</h2>")
	p.table(classes, table(policies))
	// Beside a real run, models that are tuned in hindsight could be mistaken for the autoscaler that really ran.
	models := simulate.Baselines()
	if policies[0].Actual {
		models = nil
	}
	p.models(models, policies)
	p.Add("</table></section>\n<section><h2>Cost against overload</h2>")
	p.frontier(models, policies)
	p.Add("</section></div>\n")
	p.timelines(policies)

	p.Add(`<p class=muted>The oracle knows the whole trace, pays for booting and leaves as much load unserved as the policy.
Load that is not served is lost: nothing queues, retries or slows down, and no launch fails.</p></main></body></html>
`)
	return []byte(p.String())
}

// begin writes the head and the title of a backtest's page.
func (p *page) begin(group, source, conditions string) {
	p.Head("Backtest of "+group, style, "")
	p.Add("</head><body><main>\n<h1>Backtest of %v</h1><p class=muted>%v: %v</p>\n", group, source, conditions)
}

func (p *page) warnings(policy string, exceeded, warnings []string) {
	for _, text := range exceeded {
		p.Add("<p class='note exceeded'><b>%v:</b> %v.</p>\n", policy, text)
	}
	for _, text := range warnings {
		p.Add("<p class=note><b>%v:</b> %v.</p>\n", policy, text)
	}
}

// table begins a table of figures, whose first row has the headings of the three or fewer runs.
func (p *page) table(classes []string, rows [][]string) {
	p.Add("<table><tr><td></td>")
	for i, name := range rows[0][1:] {
		p.Add("<th scope=col class=%v>%v</th>", classes[i], name)
	}
	for _, row := range rows[1:] {
		p.Add("</tr>\n<tr><th scope=row>%v</th>", row[0])
		for _, cell := range row[1:] {
			p.Add("<td>%v</td>", cell)
		}
	}
	p.Add("</tr>\n")
}

// modelNames call each model by its rule. None is a vendor's autoscaler as anyone runs it, since its target is set in hindsight.
var modelNames = map[string]string{"Heat": "Steps of one", "AWS": "Out after 3m, in after 15m", "GCE": "Peak of 10m", "HPA": "Peak of 5m, with tolerance"}

// models ends the table with what each would waste, had it lost as much load as the policy.
func (p *page) models(models []simulate.Baseline, policies []Policy) {
	if len(models) > 0 {
		p.Add("<tr class=muted><th scope=row colspan=%v>Waste of simple rules, tuned in hindsight to that overload:</th></tr>\n", len(policies)+1)
	}
	for _, b := range models {
		p.Add("<tr class=muted><th scope=row>%v</th>", modelNames[b.Name])
		for _, policy := range policies {
			waste := b.CostAt(policy.Run.World, policy.Run.Score().Lost)/60/policy.Summary.OracleUnitHours - 1
			if math.IsInf(waste, 0) || math.IsNaN(waste) {
				p.Add("<td>out of reach</td>")
			} else {
				p.Add("<td>%v</td>", simulate.Percent(max(waste, 0)))
			}
		}
		p.Add("</tr>\n")
	}
}
