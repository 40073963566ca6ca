package report

import (
	"fmt"
	"math"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/simulate"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view/markup"
)

const (
	frontierHeight = 260.0
	frontierPoints = 13
	// leastPower, of ten, is the share at which a policy that loses nothing is drawn, since the scale is logarithmic.
	leastPower = -5.0
)

// A curve is a scaler's unit-hours at evenly spaced places across the chart. They are infinite where it cannot reach.
type curve struct {
	name, class string
	hours       [frontierPoints]float64
}

// frontier draws the policies as points among the curves that the oracle and the baselines trace as their targets move.
func (p *page) frontier(models []simulate.Baseline, policies []Policy) {
	world, offered := policies[0].Run.World, policies[0].Run.Score().Offered
	// left and right are powers of ten of the share unserved.
	left, right := 0.0, leastPower+2
	for _, policy := range policies {
		power := max(math.Log10(policy.Summary.Unserved), leastPower)
		left, right = min(left, max(math.Floor(power-0.3), leastPower)), max(right, min(math.Ceil(power+0.3), 0))
	}
	left = min(left, right-2)
	sweep := func(name, class string, cost func(lost float64) float64) curve {
		c := curve{name: name, class: class}
		for i := range c.hours {
			c.hours[i] = cost(offered*math.Pow(10, left+(right-left)*float64(i)/(frontierPoints-1))) / 60
		}
		return c
	}
	curves := []curve{sweep("Oracle", "oracle", world.Oracle)}
	for i, b := range models {
		curves = append(curves, sweep(modelNames[b.Name], fmt.Sprint("model", i), func(lost float64) float64 { return b.CostAt(world, lost) }))
	}

	// Costs soar at the left, so the scale follows the policies and the middle of the curves.
	c := plot{page: p, height: frontierHeight}
	c.low = curves[0].hours[frontierPoints-1]
	for _, cv := range curves {
		if middle := cv.hours[frontierPoints/2]; !math.IsInf(middle, 0) {
			c.high = max(c.high, min(middle, 3*policies[0].Summary.UnitHours))
		}
	}
	for _, policy := range policies {
		c.low, c.high = min(c.low, policy.Summary.UnitHours), max(c.high, policy.Summary.UnitHours)
	}
	span := max(c.high-c.low, 0.05*c.high, 0.1)
	c.low, c.high = max(0, c.low-0.05*span), c.high+0.2*span

	p.Add("<p>")
	for _, cv := range curves {
		p.key(cv.class, cv.name)
	}
	p.Add("</p>")
	c.open("Unit-hours against the share of the load overloaded; lower left is better")
	for power := left; power <= right; power++ {
		label := simulate.Percent(math.Pow(10, power))
		if power <= leastPower {
			label = "≤" + label
		}
		c.tick(int(power-left), (power-left)/(right-left), label)
	}
	c.stretched(frontierPoints-1, func() {
		for _, cv := range curves {
			c.curve(cv)
		}
	})
	for i, policy := range policies {
		c.point(i, policy, (max(math.Log10(policy.Summary.Unserved), leastPower)-left)/(right-left))
	}
	c.close()
}

func (c plot) curve(cv curve) {
	var line markup.Builder
	command := "M"
	for i, hours := range cv.hours {
		if !math.IsInf(hours, 0) {
			line.Add("%v%v %v", command, i, max(c.y(hours), -10*c.height))
			command = "L"
		}
	}
	c.Add(`<path class="line %v" d="%v"><title>%v</title></path>`, cv.class, line.String(), cv.name)
}

// point labels the policies below and above their dots in turn, so that close ones stay legible.
func (c plot) point(i int, policy Policy, place float64) {
	y, anchor := c.y(policy.Summary.UnitHours), "middle"
	if place < 0.25 {
		anchor = "start"
	} else if place > 0.75 {
		anchor = "end"
	}
	c.Add(`<g class=%v><circle class=dot cx=%v%% cy=%v r=6 /><text class=label x=%[2]v%% y=%[4]v text-anchor=%[5]v>%[6]v</text></g>`,
		policy.class, 100*place, y, y+20-31*float64(i%2), anchor, policy.Name)
}
