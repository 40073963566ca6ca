// Package view puts decisions into words, and writes them to a terminal.
package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// A Row is one line of a decision's working. Its text is not escaped for any medium.
type Row struct {
	Name, Why, Size, Note string
}

// Entry shows an entry and its working, safe for a terminal, ending in a newline.
func Entry(e core.Entry) string {
	var s Screen
	s.Entry(e, e.At)
	return s.text.String()
}

// Entry writes an entry and its working, with the date if that is not the date of now.
func (s *Screen) Entry(e core.Entry, now time.Time) {
	s.Line(Normal, fmt.Sprintf("%s  %s  at %s  (%s)", e.Group, Headline(e), clock(e.At, now), e.Resource))
	rows, digits := Rows(e), 0
	for _, r := range rows {
		digits = max(digits, utf8.RuneCountInString(r.Size))
	}
	cells := make([][]Cell, len(rows))
	for i, r := range rows {
		if cells[i] = Cells(Normal, r.Name, r.Why); r.Size != "" {
			cells[i] = append(cells[i], Cell{Text: fmt.Sprintf("%*s  %s", digits, r.Size, r.Note)})
		}
	}
	s.Details(cells)
}

// Headline says in a few words what happened to the size.
func Headline(e core.Entry) string {
	d := e.Decision
	switch {
	case e.Change != nil && e.Outcome == core.Outside:
		return fmt.Sprintf("%d → %d by somebody else", e.Change.From, e.Change.To)
	case e.Change != nil:
		return fmt.Sprintf("%d → %d, %s", e.Change.From, e.Change.To, e.Outcome)
	case e.Override != nil:
		return Override(*e.Override)
	case d == nil:
		return string(e.Outcome)
	}
	text := fmt.Sprintf("%d → %d", d.From, d.To)
	if d.From == d.To {
		text = fmt.Sprintf("stays at %d", d.To)
	}
	switch e.Outcome {
	case core.Resized, core.Held:
		return text
	case core.Shadowed:
		return text + " in shadow"
	}
	return text + ", " + string(e.Outcome)
}

// Override says in a few words what an override does.
func Override(o policy.Override) string {
	switch {
	case o.Pin == nil:
		return "paused"
	case o.Once:
		return "to be resized to " + o.Sizes()
	}
	return "pinned " + PinnedAt(o)
}

// PinnedAt is the end of the words for a pin: "at 9", or "to at least 9".
func PinnedAt(o policy.Override) string {
	if o.Side == "" {
		return "at " + o.Sizes()
	}
	return "to " + o.Sizes()
}

// Rows returns each rule's proposal, each step that altered the result, and what was then done.
func Rows(e core.Entry) []Row {
	var rows []Row
	if d := e.Decision; d != nil {
		rows = decisionRows(d, unitOf(e.Resource.Kind))
	}
	for _, a := range e.Actions {
		rows = append(rows, Row{Name: a.Verb, Why: a.Member + ": " + a.Reason})
	}
	if o := e.Override; o != nil {
		if !o.Once {
			rows = append(rows, Row{Name: "until", Why: o.Until.UTC().Format(time.RFC3339)})
		}
		if o.Reason != "" {
			rows = append(rows, Row{Name: "reason", Why: o.Reason})
		}
	}
	remarks := []Row{{Name: "draining", Why: Draining(e.Draining, e.Resource.Kind)}, {Name: "because", Why: e.Detail}, {Name: "by", Why: e.By}, {Name: "error", Why: e.Error}, {Name: "degraded", Why: e.Degraded}}
	return append(rows, slices.DeleteFunc(remarks, func(r Row) bool { return r.Why == "" })...)
}

// HistoryLine is an entry's line in the history of the named group: its summary, why the
// group was degraded, and any former name that it had. It is not escaped for any medium.
func HistoryLine(e core.Entry, group string) string {
	parts := []string{summary(e)}
	if e.By != "" && len(e.Actions) == 0 { // An action's reason says who asked for it.
		parts = append(parts, "by "+e.By)
	}
	if e.Degraded != "" {
		parts = append(parts, "degraded: "+e.Degraded)
	}
	if e.Group != group {
		parts = append(parts, "under the name "+e.Group)
	}
	return strings.TrimPrefix(strings.Join(parts, "; "), "; ")
}

func decisionRows(d *policy.Decision, unit string) []Row {
	var rows []Row
	largest := -1
	for i, p := range d.Proposals {
		rows = append(rows, proposalRow(p, unit))
		if p.Stance != policy.Abstains && (largest < 0 || p.Size > d.Proposals[largest].Size) {
			largest = i
		}
	}
	wanted := d.To
	if len(d.Adjustments) > 0 {
		wanted = d.Adjustments[0].From
	}
	switch {
	case len(rows) == 0:
		rows = append(rows, Row{Name: "min", Why: "no rule asks for more", Size: fmt.Sprint(wanted)})
	case largest < 0:
		rows = append(rows, Row{Name: "size", Why: "no rule asks for anything", Size: fmt.Sprint(wanted)})
	case len(rows) > 1:
		rows[largest].Note = strings.TrimSpace(rows[largest].Note + "  ← largest")
	}
	for _, a := range d.Adjustments {
		rows = append(rows, adjustmentRow(a))
	}
	return rows
}

// Why is one line on what settled an entry's size, not escaped for any medium.
func Why(e core.Entry) string {
	d := e.Decision
	if d == nil {
		if e.Override != nil {
			return e.Override.Reason
		}
		return e.Detail
	}
	rows := decisionRows(d, unitOf(e.Resource.Kind))
	row := rows[len(rows)-len(d.Adjustments)-1]
	if i := slices.IndexFunc(d.Adjustments, func(a policy.Adjustment) bool { return a.Cause == d.Cause }); i >= 0 {
		row = adjustmentRow(d.Adjustments[i])
	} else if i := slices.IndexFunc(d.Proposals, func(p policy.Proposal) bool { return p.Rule == d.Cause.Name }); i >= 0 {
		row = proposalRow(d.Proposals[i], unitOf(e.Resource.Kind))
	}
	return strings.TrimSpace(row.Name + ": " + row.Why + " " + row.Note)
}

func unitOf(kind string) string { return cmp.Or(units[kind], "unit") }

// maxActions is the most actions that a summary names.
const maxActions = 3

// summary is Why, with what was done to members and what went wrong. It is not escaped for any medium.
func summary(e core.Entry) string {
	parts := []string{Why(e)}
	if e.Override != nil && !e.Override.Once {
		parts = append(parts, "until "+clock(e.Override.Until, e.At))
	}
	if e.Decision != nil {
		parts = append(parts, e.Detail)
	}
	for i, a := range e.Actions {
		if i == maxActions {
			parts = append(parts, fmt.Sprintf("and %d more", len(e.Actions)-i))
			break
		}
		parts = append(parts, fmt.Sprintf("%s %s (%s)", a.Verb, a.Member, a.Reason))
	}
	if e.Error != "" {
		parts = append(parts, "error: "+e.Error)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

// HeldBy names the rule or limit that keeps a decision's size unchanged, and says how.
// It is empty for a decision that moves, and is not escaped for any medium.
func HeldBy(e core.Entry) string {
	d := e.Decision
	switch {
	case d == nil || d.From != d.To:
		return ""
	case d.Cause.Reason == policy.ReasonAllAbstain:
		return "No rule asks for another size."
	case d.Cause.Reason == policy.ReasonAlarmOK || d.Cause.Reason == policy.ReasonNoStep:
		return "Held by " + strings.TrimSuffix(Why(e), " (holds)") + ", and this rule shrinks the group only while a step applies."
	}
	return "Held by " + strings.TrimSuffix(Why(e), " (holds)") + "."
}

// Shadow compares a shadow group's decisions with the sizes that its present scaler chose.
func Shadow(s core.ShadowReport) string {
	watched := s.Same + s.Above + s.Below
	if watched == 0 {
		return "one evaluation so far, which is too few to compare"
	}
	share := func(seconds float64, most int) string {
		text := fmt.Sprintf("%.0f%%", 100*seconds/watched)
		if most > 0 {
			text += fmt.Sprintf(" (by up to %d)", most)
		}
		return text
	}
	text := fmt.Sprintf("over %s, Bellows wanted the same size %s of the time, more %s and less %s; %s unit-hours against the actual %s",
		Roughly(time.Duration(watched*float64(time.Second))), share(s.Same, 0), share(s.Above, s.MostAbove), share(s.Below, s.MostBelow),
		hours(s.Wanted), hours(s.Actual))
	if s.Actual > 0 {
		text += fmt.Sprintf(" (%+.1f%%)", 100*(s.Wanted-s.Actual)/s.Actual)
	}
	return text
}

func hours(x float64) string {
	if x < 100 {
		return fmt.Sprintf("%.1f", x)
	}
	return Number(math.Round(x))
}
