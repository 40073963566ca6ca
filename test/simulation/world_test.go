package simulation

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/bellows-autoscaler/bellows/internal/fake/openstackfake"
	"github.com/bellows-autoscaler/bellows/shared/store"
	"github.com/bellows-autoscaler/bellows/shared/store/memory"
)

// A world is one seed's run: the truth, and what the judge has found.
type world struct {
	plan
	seed    uint64
	tracing bool
	start   time.Time
	// calm is when the last fault may begin.
	calm   time.Time
	actors sync.WaitGroup
	over   chan struct{}
	store  store.Store
	nova   *openstackfake.Cloud

	// mu guards everything below, and the fields of processes and errands.
	mu      sync.Mutex
	slots   []*slot
	started int
	alarms  map[string]*alarm
	// load is the number of units that the metric asks for.
	load int
	// sizes is web's true size, and meddled when somebody else last changed the group.
	sizes   sizes
	meddled time.Time
	busy    time.Time
	// free is when every fault so far will have run its course.
	free time.Time

	// The metric has been low since lowFrom. If lastReading is set, it has been silent since.
	lowFrom, lastReading time.Time
	// No process starts before stoppedUntil.
	stoppedUntil time.Time
	backup       *restoration
	pinning      *pinning

	// writes holds every version of web's record, under either name, and heard those that were not yet or no longer the resource's too.
	writes, heard []*write
	orders        map[string]*order
	servers       serverLedger
	slotLedger    slotLedger
	damaged       bool

	outcome
}

// An outcome is what a run leaves behind.
type outcome struct {
	// breaches has the first breach of each promise that was broken.
	breaches []breach
	// tally counts each kind of thing that happened, to show that none is left out.
	tally map[string]int
	trace []string
}

type breach struct {
	promise int
	what    string
}

// run plays a seed. It must be called in a synctest bubble.
func run(seed uint64, tracing bool) outcome {
	d := newDice(seed, 0)
	w := &world{
		plan: newPlan(seed, d), seed: seed, tracing: tracing,
		start: time.Now(), calm: time.Now().Add(storm), over: make(chan struct{}),
		store: memory.New(), orders: map[string]*order{}, outcome: outcome{tally: map[string]int{}},
	}
	w.free, w.sizes = w.calm, sizes{{size: w.Size}}
	w.logf("%+v", w.plan)
	if w.Nova {
		w.buildNova(d)
	}
	w.buildAlarms()
	w.locked(func() {
		for range w.Processes {
			w.addSlot(d.fork())
		}
	})
	w.stir(d)
	w.finale(d)

	close(w.over)
	w.actors.Wait()
	// Work that a process left in the background ends by its time-outs.
	time.Sleep(5 * time.Minute)
	w.locked(w.judgeHistory)
	slices.Sort(w.trace) // Lines of one instant have no order.
	return w.outcome
}

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

// after does something, with the world locked, unless the run has ended by then.
func (w *world) after(wait time.Duration, do func()) {
	w.actors.Go(func() {
		if w.sleep(wait) {
			w.locked(do)
		}
	})
}

// sleep reports whether the run is still on.
func (w *world) sleep(wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return true
	case <-w.over:
		return false
	}
}

// unsettle notes that the group cannot be expected to make progress before then.
func (w *world) unsettle(until time.Time) {
	if until.After(w.free) {
		w.free = until
	}
}

func (w *world) logf(format string, args ...any) {
	if w.tracing {
		w.trace = append(w.trace, fmt.Sprintf("%014.9f  %s", time.Since(w.start).Seconds(), fmt.Sprintf(format, args...)))
	}
}

func (w *world) breachf(promise int, format string, args ...any) {
	what := fmt.Sprintf(format, args...)
	w.logf("PROMISE %d IS BROKEN: %s", promise, what)
	if !slices.ContainsFunc(w.breaches, func(b breach) bool { return b.promise == promise }) {
		w.breaches = append(w.breaches, breach{promise, fmt.Sprintf("at %.3fs %s", time.Since(w.start).Seconds(), what)})
	}
}

// An errand is one tick, delivery or command, and what was truly read for web on
// its behalf. It travels in the context, so a commit is judged by its own reads.
type errand struct {
	began time.Time
	// blind says that the last read of the resource failed, and unheard that of the alarms.
	blind, unheard bool
	// need is the last reading, or nil if it failed or was missing.
	need *int
}

type errandKey struct{}

func newErrand() context.Context {
	return context.WithValue(context.Background(), errandKey{}, &errand{began: time.Now()})
}

func errandOf(ctx context.Context) *errand { return ctx.Value(errandKey{}).(*errand) }

// sizes is a size through time, oldest first.
type sizes []resize

type resize struct {
	at   time.Time
	size int
	// order is nil for the first size, and for somebody else's change.
	order *order
}

func (s sizes) last() resize { return s[len(s)-1] }

func (s sizes) lowestSince(then time.Time) int {
	lowest := s.last().size
	for i := len(s) - 1; i > 0 && s[i].at.After(then); i-- {
		lowest = min(lowest, s[i-1].size)
	}
	return lowest
}

func (w *world) setSize(r resize) {
	if from := w.sizes.last().size; r.size != from {
		w.logf("the size goes from %d to %d", from, r.size)
		w.sizes = append(w.sizes, r)
	}
}
