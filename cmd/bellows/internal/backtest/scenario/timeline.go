package scenario

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/event"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// maxLength bounds a timeline, which is evaluated every minute.
const maxLength = 400 * 24 * time.Hour

type entry struct {
	line     int
	at       time.Duration
	alarm    *event.Alarm
	metrics  map[string]metric
	override *policy.Override

	size, running, lingering *int
	expect, resizes          *intRange
}

// An intRange is the inclusive range in which a check passes.
type intRange struct{ atLeast, atMost int }

// A metric is what a rule's query gives until it is changed.
type metric struct {
	reading policy.Reading
	// fresh dates the reading at each evaluation.
	fresh  bool
	broken bool
}

func timeline(v field.Value, s *Scenario) []entry {
	var entries []entry
	var last time.Duration
	for _, item := range v.List() {
		m := item.Map()
		at := m.Require("at")
		e := entry{
			line: item.Line(), at: field.Decode[time.Duration](at),
			size: count(m.Get("size")), running: count(m.Get("running")), lingering: count(m.Get("lingering")),
			expect: check(m.Get("expect")), resizes: check(m.Get("resizes")),
		}
		if at.Faulted() {
			e.at = last
		} else if e.at < last {
			at.Faultf("is earlier than the entry before it; put the timeline in order")
		} else if e.at > maxLength {
			at.Faultf("a timeline is at most 400 days long")
		}
		last = e.at
		now := s.start.Add(e.at)
		e.alarm = alarm(m.Get("alarm"), s, now)
		e.metrics = metrics(m.Get("metrics"), s, now)
		e.override = override(m.Get("pin"), m.Get("pause"), now)
		entries = append(entries, e)
	}
	if !slices.ContainsFunc(entries, func(e entry) bool { return e.expect != nil || e.resizes != nil }) {
		v.Faultf(`has no check, so it could never fail; add "expect" or "resizes" to an entry`)
	}
	return entries
}

func count(v field.Value) *int {
	if !v.Present() {
		return nil
	}
	return new(v.Int(0, 0, policy.MaxSize))
}

// check reads a number or a range.
func check(v field.Value) *intRange {
	if !v.Present() {
		return nil
	}
	if !v.IsMap() {
		n := *count(v)
		return &intRange{n, n}
	}
	m := v.Map()
	lower, upper := m.Get("at_least"), m.Get("at_most")
	w := &intRange{lower.Int(0, 0, policy.MaxSize), upper.Int(policy.MaxSize, 0, policy.MaxSize)}
	switch {
	case w.atLeast > w.atMost:
		lower.Faultf("%d is above at_most, so the check could never pass", w.atLeast)
	case w.atLeast == 0 && !upper.Present() && !lower.Faulted():
		v.Faultf(`could never fail; give it "at_most", or an "at_least" above 0`)
	}
	return w
}

// moment reads an offset from the start, which may lie before it.
func moment(v field.Value, s *Scenario, def time.Time) time.Time {
	if !v.Present() {
		return def
	}
	text, before := strings.CutPrefix(v.Text(), "-")
	offset, err := field.ParseDuration(text)
	if err != nil {
		v.Faultf("%v", err)
	}
	if before {
		offset = -offset
	}
	return s.start.Add(offset)
}

func alarm(v field.Value, s *Scenario, now time.Time) *event.Alarm {
	if !v.Present() {
		return nil
	}
	m := v.Map()
	a := &event.Alarm{
		Name:  m.Require("name").Name(),
		State: field.Choice(m.Require("state"), policy.OK, policy.Firing, policy.OK, policy.Unknown),
		Time:  moment(m.Get("time"), s, now),
	}
	if value := m.Get("value"); value.Present() {
		a.Value = new(anyNumber(value))
	}
	if s.group != nil {
		if known := slices.Concat(s.group.Policy.Alarms(), s.group.Policy.WakeOn); !slices.Contains(known, a.Name) {
			v.Warnf("the group does not name the alarm %q; %s", a.Name, field.Suggest(a.Name, known))
		}
	}
	return a
}

func anyNumber(v field.Value) float64 {
	x, ok := v.Number()
	if !ok {
		v.Faultf("must be a number")
	}
	return x
}

func metrics(v field.Value, s *Scenario, now time.Time) map[string]metric {
	byRule := map[string]metric{}
	for rule, value := range v.Map().All() {
		switch x, isNumber := value.Number(); {
		case isNumber:
			byRule[rule] = metric{reading: policy.Reading{Value: x}, fresh: true}
		case value.IsMap():
			m := value.Map()
			if isQueue(m) {
				byRule[rule] = queueMetric(m)
				break
			}
			byRule[rule] = metric{reading: policy.Reading{
				Value: anyNumber(m.Require("value")), Time: moment(m.Get("time"), s, now), Period: field.Decode[time.Duration](m.Get("period")),
			}}
		case value.Text() == "missing" || value.Text() == "error":
			byRule[rule] = metric{broken: value.Text() == "error"}
		default:
			value.Faultf(`must be a number, {value, time, period}, {waiting, in_flight, arrivals, completions}, "missing" or "error"`)
		}
		if s.group == nil {
			continue
		}
		var known []string
		for _, r := range s.group.Policy.Rules {
			if r.Metric != nil {
				known = append(known, r.Name)
			}
		}
		if !slices.Contains(known, rule) {
			value.Faultf("the group has no metric rule %q; %s", rule, field.Suggest(rule, known))
		}
	}
	return byRule
}

func override(pin, pause field.Value, now time.Time) *policy.Override {
	var m *field.Map
	o := &policy.Override{}
	switch {
	case pin.Present():
		if pause.Present() {
			pause.Faultf(`cannot stand beside "pin", since each replaces the other`)
		}
		m = pin.Map()
		o.Pin, o.Side = pinned(m)
		o.Forced = true
	case pause.Present():
		m = pause.Map()
	default:
		return nil
	}
	length := m.Require("for")
	if o.Until = now.Add(field.Decode[time.Duration](length)); !o.Until.After(now) {
		length.Faultf("must be above zero")
	}
	return o
}

// pinned reads a pin's size, from the one key that also says which side it holds.
func pinned(m *field.Map) (size *int, side policy.Comparison) {
	for _, s := range []policy.Comparison{"", policy.AtLeast, policy.AtMost} {
		switch v := m.Get(cmp.Or(string(s), "size")); {
		case !v.Present():
		case size != nil:
			v.Faultf(`a pin takes only one of "size", "at_least" and "at_most"`)
		default:
			size, side = count(v), s
		}
	}
	if size == nil {
		m.Require("size")
	}
	return size, side
}
