// Package terminal lays out the text of the operator's commands.
package terminal

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/replay"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/doctor"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/server/admin"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/shared/core"
)

// Status lists the groups, and then their notes.
func Status(screen *view.Screen, groups []admin.Group, now time.Time) {
	rows := [][]view.Cell{view.Cells(view.Faint, "GROUP", "HEALTH", "SIZE", "RUNNING", "BOUNDS", "MODE", "EVALUATED", "OVERRIDE", "FIRING")}
	var notes [][]view.Cell
	for _, g := range groups {
		health := view.Bad
		switch g.Health {
		case admin.Healthy:
			health = view.Good
		case admin.Degraded:
			health = view.Notice
		}
		rows = append(rows, slices.Concat(
			[]view.Cell{{Text: g.Group}, {Text: string(g.Health), Tone: health}},
			view.Cells(view.Normal, view.Count(g.Size), view.Count(g.Running), fmt.Sprintf("%d..%d", g.Min, g.Max), string(g.Mode), g.Ago()),
			[]view.Cell{noticeOrDash(g.OverrideText(now)), noticeOrDash(strings.Join(g.Firing, ", "))},
		))
		for _, n := range g.Notes() {
			tone := view.Notice
			if n.Fault {
				tone = view.Bad
			}
			notes = append(notes, []view.Cell{{Text: g.Group}, {Text: n.Topic, Tone: tone}, {Text: n.Text}})
		}
	}
	screen.Table("", rows)
	if len(notes) > 0 {
		screen.Gap()
		screen.Table("", notes)
	}
}

func noticeOrDash(text string) view.Cell {
	if text == "" {
		return view.Cell{Text: "–"}
	}
	return view.Cell{Text: text, Tone: view.Notice}
}

// Results shows each evaluation of a tick or an event.
func Results(screen *view.Screen, results []core.Entry, dryRun bool) {
	for _, result := range results {
		screen.Entry(result, result.At)
	}
	if dryRun {
		screen.Line(view.Notice, "This was a dry run, so nothing was changed.")
	}
}

// Explanation shows an entry with its working, its notes and the last change.
func Explanation(screen *view.Screen, x admin.Explanation, now time.Time) {
	screen.Entry(x.Entry, now)
	if holder := view.HeldBy(x.Entry); holder != "" {
		screen.Line(view.Normal, holder)
	}
	for _, note := range x.Notes {
		screen.Line(view.Notice, note)
	}
	if change := x.LastChange; change != nil {
		screen.Gap()
		screen.Line(view.Faint, "The size last changed "+view.Roughly(now.Sub(change.At))+" ago:")
		screen.Entry(*change, now)
	}
}

// Checks lists the doctor's checks by group, and counts them.
func Checks(screen *view.Screen, checks []doctor.Check) {
	tones := map[doctor.Result]view.Tone{doctor.Pass: view.Good, doctor.Warn: view.Notice, doctor.Fail: view.Bad}
	var rows [][]view.Cell
	for i, c := range checks {
		rows = append(rows, []view.Cell{{Text: string(c.Result), Tone: tones[c.Result]}, {Text: c.Name}, {Text: c.Detail}})
		if c.Fix != "" {
			rows = append(rows, view.Cells(tones[c.Result], "", "", "→ "+c.Fix))
		}
		if i+1 < len(checks) && checks[i+1].Group == c.Group {
			continue
		}
		if c.Group != "" {
			screen.Line(view.Normal, c.Group)
		}
		screen.Table("  ", rows)
		screen.Gap()
		rows = nil
	}
	screen.Line(view.Normal, fmt.Sprintf("%d passed, %s, %d failed",
		doctor.Count(checks, doctor.Pass), view.Plural(doctor.Count(checks, doctor.Warn), "warning"), doctor.Count(checks, doctor.Fail)))
}

// Replay writes each difference and then the totals. The source names the policy that was replayed.
func Replay(screen *view.Screen, r replay.Report, source string) {
	for _, d := range r.Differences {
		replayed := core.Entry{Resource: d.Recorded.Resource, Outcome: core.Held, Decision: &d.Replayed}
		screen.Line(view.Faint, d.Recorded.At.UTC().Format(time.DateTime)+"  "+d.Recorded.ID)
		screen.Table("  ", [][]view.Cell{
			view.Cells(view.Normal, "was", view.Headline(d.Recorded), view.Why(d.Recorded)),
			view.Cells(view.Notice, "would be", view.Headline(replayed), view.Why(replayed)),
		})
		screen.Gap()
	}
	summary := fmt.Sprintf("%s: %s replayed under %s: ", r.Group, view.Plural(r.Decisions, "decision"), source)
	switch {
	case r.Decisions == 0:
		summary = r.Group + ": there is no decision to replay"
	case r.Identical == r.Decisions:
		summary += "all reproduced exactly"
	default:
		summary += fmt.Sprintf("%d would differ, %d reach the same size by other working, %d identical", r.Differing, r.SameSize, r.Identical)
	}
	screen.Line(view.Normal, summary)
	if r.Differing > len(r.Differences) {
		screen.Line(view.Notice, fmt.Sprintf("Only the newest %d are listed; --until shows older ones.", len(r.Differences)))
	}
	if len(r.Unrecorded) > 0 {
		screen.Line(view.Notice, "These rules were replayed without data where no reading was recorded under their names: "+strings.Join(r.Unrecorded, ", "))
	}
}

// Receipt says what a pin, a pause or a resume did.
func Receipt(screen *view.Screen, group string, r admin.Receipt) {
	e := r.Entry
	if e == nil {
		screen.Line(view.Normal, group+": "+r.Detail)
		return
	}
	stored := group + ": " + view.Headline(*e)
	if o := e.Override; o != nil && !o.Once {
		stored += fmt.Sprintf(" for %s, until %s UTC", view.Roughly(o.Until.Sub(e.At)), o.Until.UTC().Format(time.DateTime))
	}
	if r.Replaced != nil {
		stored += "; it was " + view.Override(*r.Replaced)
		if r.Replaced.Reason != "" {
			stored += " (" + r.Replaced.Reason + ")"
		}
	}
	screen.Line(view.Normal, stored)
	effect(screen, r)
	if r.Evaluation != nil && r.Evaluation.Outcome == core.Resized {
		screen.Gap()
		screen.Entry(*r.Evaluation, r.Evaluation.At)
	}
}

// TakeOvers says what came of each take-over.
func TakeOvers(screen *view.Screen, receipts []admin.Receipt) {
	for _, r := range receipts {
		screen.Line(view.Normal, r.Entry.Group+": claimed for this store")
		effect(screen, r)
	}
}

func effect(screen *view.Screen, r admin.Receipt) {
	switch r.Effect {
	case admin.Applied:
		screen.Line(view.Good, "In effect now: "+r.Detail+".")
	case admin.Waiting:
		screen.Line(view.Notice, "Not in effect yet: "+r.Detail+".")
	default:
		screen.Line(view.Bad, "Not in effect: "+r.Detail)
	}
}
