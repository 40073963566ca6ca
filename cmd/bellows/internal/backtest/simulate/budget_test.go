package simulate

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/trace/synthetic"
)

func overloaded(s Score) float64 { return float64(s.Overloaded) / float64(s.Minutes) }

func TestABudgetIsKeptCheaply(t *testing.T) {
	var logRatio float64
	for _, shape := range synthetic.Shapes() {
		s := mustNew(t, group(budget(40, 0.01)), shape.Trace(12, 3), Options{LeadIn: 3 * day})
		score := s.Run().Score()
		if score.Unserved() > 0.0125 || overloaded(score) > 0.1 || score.PerDay(score.Resizes) > 100 || score.Flaps() {
			t.Errorf("%s: %v unserved in %+v", shape.Name, score.Unserved(), score)
		}
		oracle := s.Oracle(score.Lost)
		logRatio += math.Log((score.UnitMinutes - oracle) / (Baselines()[3].CostAt(s.World, score.Lost) - oracle))
	}
	if ratio := math.Exp(logRatio / float64(len(synthetic.Shapes()))); ratio > 0.3 {
		t.Errorf("the waste is %.2f of the HPA model's", ratio)
	}
}

func TestABudgetIsKeptInOtherWorlds(t *testing.T) {
	slowMetric := budget(40, 0.01)
	slowMetric.Metric.Period = 5 * time.Minute
	quickBoot := group(budget(40, 0.01))
	quickBoot.Warmup = time.Minute
	slowBoot := group(budget(40, 0.01))
	slowBoot.Warmup = 20 * time.Minute
	for name, s := range map[string]*Simulation{
		"a tight budget":            mustNew(t, group(budget(40, 0.001)), shop(12), Options{}),
		"a loose budget":            mustNew(t, group(budget(40, 0.05)), shop(12), Options{}),
		"a few units":               mustNew(t, group(budget(500, 0.01)), shop(12), Options{}),
		"late metrics":              mustNew(t, group(budget(40, 0.01)), shop(12), Options{Delay: 4 * time.Minute}),
		"a long period":             mustNew(t, group(slowMetric), shop(12), Options{}),
		"a short warmup":            mustNew(t, quickBoot, shop(12), Options{}),
		"a long warmup":             mustNew(t, slowBoot, shop(12), Options{}),
		"a boot longer than warmup": mustNew(t, group(budget(40, 0.01)), shop(12), Options{Boot: new(5 * time.Minute)}),
	} {
		score := s.Part(3*minutesPerDay, len(s.Load)).Run().Score()
		allowed := s.Group.Rules[0].Metric.OverloadBudget
		// One of the two limits must be what holds the group up.
		if load, minutes := score.Unserved()/allowed, overloaded(score)/(10*allowed); load > 1.25 || minutes > 1 || max(load, minutes) < 0.3 {
			t.Errorf("%s: %.2f of the budget was spent, and %.2f of its minutes", name, load, minutes)
		}
	}
}

func TestTheLimitOnMinutesCanBeLifted(t *testing.T) {
	smooth, lifted := synthetic.Shapes()[1].Trace(8, 1), budget(40, 0.01)
	lifted.Metric.MaxOverloaded = 1
	limited := mustNew(t, group(budget(40, 0.01)), smooth, Options{LeadIn: 3 * day}).Run().Score()
	free := mustNew(t, group(lifted), smooth, Options{LeadIn: 3 * day}).Run().Score()
	if overloaded(limited) > 0.1 || overloaded(free) < 0.3 || free.Unserved() > 0.01 || free.UnitMinutes > 0.99*limited.UnitMinutes {
		t.Errorf("with the limit %+v, and without it %+v", limited, free)
	}
}

func TestCPUDoesNearlyAsWellAsTheLoad(t *testing.T) {
	for _, c := range []struct {
		delay  time.Duration
		sensor Sensor
	}{
		{0, Sensor{Target: 80, Period: 1}},
		{3 * time.Minute, Sensor{Target: 80, Idle: 10, Period: 1}},
		{2 * time.Minute, Sensor{Target: 80, Idle: 10, Period: 5}},
	} {
		for _, shape := range synthetic.Shapes()[:4] {
			s := mustNew(t, group(budget(40, 0.005)), shape.Trace(9, 4), Options{LeadIn: 3 * day, Delay: c.delay})
			load, cpu := s.WithSensor(Sensor{Period: c.sensor.Period}).Run().Score(), s.WithSensor(c.sensor).Run().Score()
			ratio := (cpu.UnitMinutes - s.Oracle(cpu.Lost)) / (load.UnitMinutes - s.Oracle(load.Lost))
			if ratio > 1.2 || cpu.Unserved() > 1.1*0.005 || overloaded(cpu) > 0.05 {
				t.Errorf("%s, %+v: %.2f times the waste, %.4f unserved and %.3f of the minutes", shape.Name, c, ratio, cpu.Unserved(), overloaded(cpu))
			}
		}
	}
}

// Each noon the load is four times what it was, far more than a saturated reading shows.
func TestASaturatedReadingIsOnlyALowerBound(t *testing.T) {
	tr := synthetic.Shape{Noise: 0.02, Step: 1}.Trace(8, 1)
	for i := range tr.Load {
		if i > 2*minutesPerDay && i%minutesPerDay/60 == 12 {
			tr.Load[i] *= 4
		}
	}
	r := mustNew(t, group(budget(40, 0.005)), tr, Options{}).WithSensor(Sensor{Target: 80, Idle: 5, Period: 1}).Run()
	first, last := r.Sizes[2*minutesPerDay+720:][:60], r.Sizes[7*minutesPerDay+720:][:60]
	if first[10] < 100 || slices.Min(first[10:]) < 95 || first[45] > 140 {
		t.Errorf("the first rise from 25 to 100: %v", first)
	}
	if last[0] < 80 {
		t.Errorf("the sixth rise was not foreseen: %v", last)
	}
}

func TestABudgetIsSafeOnItsFirstDay(t *testing.T) {
	for _, shape := range synthetic.Shapes()[:5] {
		if score := mustNew(t, group(budget(40, 0.01)), shape.Trace(1, 5), Options{}).Run().Score(); score.Unserved() > 0.01 {
			t.Errorf("%s: %v unserved", shape.Name, score.Unserved())
		}
	}
}

func TestABudgetFollowsALoadThatItHasNeverSeen(t *testing.T) {
	const jump = 5 * minutesPerDay
	for _, shape := range []synthetic.Shape{{Step: 1}, {Noise: 0.2, Step: 1}} {
		tr := shape.Trace(7, 1)
		for i := jump; i < jump+minutesPerDay; i++ {
			tr.Load[i] *= 4
		}
		r := mustNew(t, group(budget(40, 0.01)), tr, Options{}).Run()
		if lowest := slices.Min(r.Sizes[jump+30 : jump+minutesPerDay]); lowest < 80 {
			t.Errorf("noise %v: %d units for a load of 100", shape.Noise, lowest)
		}
		if last := r.Sizes[len(r.Sizes)-1]; last > 50 {
			t.Errorf("noise %v: still %d units a day after the load fell back to 25", shape.Noise, last)
		}
	}
}

func TestAFalseDipDoesNotEmptyTheGroup(t *testing.T) {
	const dip = 4*minutesPerDay + 900
	for _, length := range []int{1, 5} {
		for _, factor := range []float64{0, 0.6} {
			tr := shop(5)
			for i := dip; i < dip+length; i++ {
				tr.Load[i] *= factor
			}
			sizes := mustNew(t, group(budget(40, 0.01)), tr, Options{}).Run().Sizes[dip:]
			if float64(slices.Min(sizes[:40])) < 0.85*float64(sizes[0]) {
				t.Errorf("a dip to %v for %d minutes: %v", factor, length, sizes[:40])
			}
		}
	}
}

// No headroom could have met this burst, so buying more would be money for nothing.
func TestOneFreakReadingDoesNotInflateTheGroup(t *testing.T) {
	tr := shop(8)
	usual := mustNew(t, group(budget(40, 0.01)), tr, Options{LeadIn: 5 * day}).Run().Score()
	tr.Load[4*minutesPerDay] = 1e12
	after := mustNew(t, group(budget(40, 0.01)), tr, Options{LeadIn: 5 * day}).Run().Score()
	if after.UnitMinutes > 1.25*usual.UnitMinutes {
		t.Errorf("the next days cost %v instead of %v", after.UnitMinutes, usual.UnitMinutes)
	}
}
