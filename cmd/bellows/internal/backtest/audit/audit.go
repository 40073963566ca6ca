// Package audit says what Bellows would have saved. For each group it sets what really ran beside
// the policy, and beside settings that are chosen on the earlier part of the history and scored on the rest.
package audit

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/parallel"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/simulate"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/tune"
	"github.com/bellows-autoscaler/bellows/shared/config"
)

// UsualDelay is how late a cloud's metrics are taken to arrive, unless somebody knows better.
const UsualDelay = time.Minute

// parallelReads is how many groups read their history at once, whatever the number of cores.
const parallelReads = 4

// A Request is one audit.
type Request struct {
	From, To time.Time
	// Model gives the boot, the delay, and thresholds for alarms that the cloud cannot describe.
	Model simulate.Options
	// Ceiling is the utilisation above which a unit is overloaded, or zero for the default.
	Ceiling float64
	// Prices are those of a unit-hour, by group. Either every group has one, or none has.
	Prices map[string]float64
	// Progress is called after each group, one call at a time.
	Progress func(done, total int)
}

// A Report is the outcome of an audit. Its JSON form is that of --format json.
type Report struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Groups have the largest saving first.
	Groups []Group `json:"groups"`
	Total  Total   `json:"total"`
}

// A Total adds up the scored parts of the groups that could be judged. A group with no recommendation counts as it really ran.
type Total struct {
	Groups      int    `json:"groups"`
	Actual      Bill   `json:"actual"`
	Policy      Bill   `json:"policy"`
	Recommended Bill   `json:"recommended"`
	Saving      Saving `json:"saving"`
}

// A Bill is what some units cost. Its Cost is absent without a price.
type Bill struct {
	UnitHours float64  `json:"unit_hours"`
	Cost      *float64 `json:"cost,omitempty"`
}

func bill(unitHours, price float64) Bill {
	if price == 0 {
		return Bill{UnitHours: unitHours}
	}
	return Bill{unitHours, new(price * unitHours)}
}

func (b *Bill) add(other Bill) {
	if b.UnitHours += other.UnitHours; other.Cost != nil {
		b.Cost = new(*cmp.Or(b.Cost, new(0.0)) + *other.Cost)
	}
}

// Amount is the cost or, without a price, the unit-hours.
func (b Bill) Amount() float64 { return *cmp.Or(b.Cost, &b.UnitHours) }

// A Saving is by how much the recommendation costs less than what really ran.
type Saving struct {
	Bill
	// Share is of what really ran.
	Share float64 `json:"share"`
	// Monthly is 30 days at the same rate.
	Monthly Bill `json:"per_30_days"`
}

// Run audits the groups on every core. It fails only if it is interrupted: a group that cannot be read says so itself.
func Run(ctx context.Context, groups []*config.Group, r Request) (Report, error) {
	a := auditor{r, make(chan struct{}, parallelReads)}
	// Only the groups under way hold their history, so the memory does not grow with the fleet.
	audited, err := parallel.Map(groups, runtime.GOMAXPROCS(0)+parallelReads, r.Progress, func(g *config.Group) (Group, error) {
		return a.audit(ctx, g), ctx.Err()
	})
	if err != nil {
		return Report{}, err
	}
	report := Report{From: r.From, To: r.To, Groups: audited}
	slices.SortStableFunc(report.Groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(b.Saving.Amount(), a.Saving.Amount()), slices.Index(verdicts, a.Verdict)-slices.Index(verdicts, b.Verdict))
	})
	report.addUp()
	return report, nil
}

func (r *Report) addUp() {
	t := &r.Total
	for _, g := range r.Groups {
		if g.Scored == nil {
			continue
		}
		t.Groups++
		t.Actual.add(g.Scored.Actual.Bill)
		t.Policy.add(g.Scored.Policy.Bill)
		t.Recommended.add(cmp.Or(g.Scored.Recommended, &g.Scored.Actual).Bill)
		t.Saving.add(g.Saving.Bill)
		t.Saving.Monthly.add(g.Saving.Monthly)
	}
	if t.Actual.Amount() > 0 {
		t.Saving.Share = t.Saving.Amount() / t.Actual.Amount()
	}
}

// Failed reports whether some group's history could not be read.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r.Groups, func(g Group) bool { return g.Verdict == Failed })
}

// Recommended returns the policy file with every recommendation in it.
func (r Report) Recommended(policyFile []byte) ([]byte, error) {
	var edits []tune.Edit
	for _, g := range r.Groups {
		if g.Change != nil {
			edits = append(edits, g.Change.Edit)
		}
	}
	return tune.Apply(policyFile, edits...)
}
