package queue

import (
	"cmp"
	"slices"
)

// A slot is the room for one job on a unit.
type slot struct {
	// free is when it can take a job, and length is that of its last one, which ends then.
	free, length float64
	unit         *unit
}

func (s slot) busy(now float64) bool { return s.free > now && s.length > 0 }

type unit struct {
	// ready is the end of its boot, and idle that of its last job.
	ready, idle float64
	leaving     bool
	// slots are kept here while it drains.
	slots []slot
}

// workers are a group's units, and the queue that they take jobs from in order.
type workers struct {
	*world
	jobs *stream
	// retries holds the lengths of the jobs that were cut off, which go first.
	retries []float64
	// units are in order of launch. Draining ones take no job, and are paid for until their last one ends.
	units, draining []*unit
	// slots is a heap, with the one that is free soonest on top.
	slots []slot
	// taken counts the jobs that have started at least once.
	taken int
}

// work starts every job that can start between two times, and tells started of each that does so for the first time.
func (w *workers) work(from, until float64, started func(arrival, wait float64)) {
	for len(w.slots) > 0 {
		top, next := &w.slots[0], w.jobs.head
		if len(w.retries) > 0 {
			next = job{from, w.retries[0]}
		}
		start := max(top.free, next.arrival, from)
		if start >= until {
			return
		}
		if len(w.retries) > 0 {
			w.retries = w.retries[1:]
		} else {
			started(next.arrival, start-next.arrival)
			w.taken++
			w.jobs.advance()
		}
		top.free, top.length = start+next.length, next.length
		top.unit.idle = max(top.unit.idle, top.free)
		w.siftDown(0)
	}
}

// siftDown moves a slot down to its place in the heap. Package heap would take twice as long, over millions of jobs.
func (w *workers) siftDown(i int) {
	moved := w.slots[i]
	for child := 2*i + 1; child < len(w.slots); i, child = child, 2*child+1 {
		if child+1 < len(w.slots) && w.slots[child+1].free < w.slots[child].free {
			child++
		}
		if moved.free <= w.slots[child].free {
			break
		}
		w.slots[i] = w.slots[child]
	}
	w.slots[i] = moved
}

// count drops the units that have drained, and returns those that run and the jobs that they have.
func (w *workers) count(now float64) (running, inFlight int) {
	w.draining = slices.DeleteFunc(w.draining, func(u *unit) bool { return u.idle <= now })
	countBusy := func(slots []slot) {
		for _, s := range slots {
			if s.busy(now) {
				inFlight++
			}
		}
	}
	countBusy(w.slots)
	for _, u := range w.draining {
		countBusy(u.slots)
	}
	for _, u := range w.units {
		if u.ready <= now {
			running++
		}
	}
	return running + len(w.draining), inFlight
}

// paid returns the unit-seconds between two times, in which the size stays the same.
func (w *workers) paid(from, until float64) float64 {
	seconds := float64(len(w.units)) * (until - from)
	for _, u := range w.draining {
		seconds += min(u.idle, until) - from
	}
	return seconds
}

// resize returns the number of jobs that it cuts off. A new unit serves from ready on.
func (w *workers) resize(size int, now, ready float64) (cutOff int) {
	if size == len(w.units) {
		return 0
	}
	for len(w.units) < size {
		w.add(ready)
	}
	if size < len(w.units) {
		cutOff = w.remove(len(w.units)-size, now)
	}
	for i := len(w.slots)/2 - 1; i >= 0; i-- {
		w.siftDown(i)
	}
	return cutOff
}

// add keeps a draining unit in place of a new one, as a cloud does.
func (w *workers) add(ready float64) {
	if n := len(w.draining) - 1; n >= 0 {
		u := w.draining[n]
		w.draining, w.units, w.slots = w.draining[:n], append(w.units, u), append(w.slots, u.slots...)
		u.leaving, u.slots = false, nil
		return
	}
	u := &unit{ready: ready}
	w.units = append(w.units, u)
	for range w.Concurrency {
		w.slots = append(w.slots, slot{free: ready, unit: u})
	}
}

// remove takes the newest units or, where jobs are protected, those that are idle soonest.
func (w *workers) remove(n int, now float64) (cutOff int) {
	order := slices.Clone(w.units)
	slices.Reverse(order)
	if w.Protected {
		slices.SortStableFunc(order, func(a, b *unit) int { return cmp.Compare(max(a.idle, now), max(b.idle, now)) })
	}
	for _, u := range order[:n] {
		if u.leaving = true; w.Protected && u.idle > now {
			w.draining = append(w.draining, u)
		}
	}
	for _, s := range w.slots {
		switch {
		case !s.unit.leaving:
		case w.Protected:
			s.unit.slots = append(s.unit.slots, s)
		case s.busy(now):
			w.retries, cutOff = append(w.retries, s.length), cutOff+1
		}
	}
	w.units = slices.DeleteFunc(w.units, func(u *unit) bool { return u.leaving })
	w.slots = slices.DeleteFunc(w.slots, func(s slot) bool { return s.unit.leaving })
	return cutOff
}
