// Package replay decides recorded decisions again, from the inputs that they carry.
package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// A Report sorts a group's decisions by what a policy makes of their inputs.
type Report struct {
	Group     string `json:"group"`
	Decisions int    `json:"decisions"`
	// Identical decisions agree in every detail. SameSize ones were made under
	// another policy, and reach the same size by other steps.
	Identical int `json:"identical"`
	SameSize  int `json:"same_size"`
	// Differing counts the other decisions. Unreproduced counts those of them that this very policy made.
	Differing    int `json:"differing"`
	Unreproduced int `json:"unreproduced"`
	// Differences are the newest maxDifferences of them, oldest first.
	Differences []difference `json:"differences"`
	// Unrecorded names the metric rules whose readings some decision lacks.
	Unrecorded []string `json:"unrecorded_rules,omitempty"`
}

// maxDifferences bounds a report, however long the history is.
const maxDifferences = 1000

// A difference is a decision that comes out otherwise.
type difference struct {
	Recorded core.Entry      `json:"recorded"`
	Replayed policy.Decision `json:"replayed"`
	// SamePolicy marks one that should have been reproduced.
	SamePolicy bool `json:"same_policy"`
}

// Run replays entries, which are newest first, under g. Each starts from the
// state that it really had, so one difference does not carry into the next.
func Run(g *config.Group, entries iter.Seq2[core.Entry, error]) (Report, error) {
	report := Report{Group: g.Policy.Name, Differences: []difference{}}
	for e, err := range entries {
		if err != nil {
			return Report{}, err
		}
		in := e.Inputs
		if in == nil || e.Decision == nil {
			continue
		}
		report.Decisions++
		report.noteUnrecorded(g, in.Observation)
		replayed, _ := policy.Decide(inOrderOf(e.Decision, g.Policy), in.State.Replaying(e.Decision), in.Observation, e.Decision.At)
		samePolicy := in.Policy == g.Fingerprint
		switch same, err := identical(*e.Decision, replayed); {
		case err != nil:
			return Report{}, err
		case same:
			report.Identical++
		case !samePolicy && replayed.To == e.Decision.To:
			report.SameSize++
		default:
			report.add(difference{e.WithoutInputs(), replayed, samePolicy})
		}
	}
	slices.Reverse(report.Differences)
	return report, nil
}

// inOrderOf returns g with its rules in the order that d had them, and new ones last. The
// order is no part of a policy's meaning, but it decides which of two equal proposals is named.
func inOrderOf(d *policy.Decision, g policy.Group) *policy.Group {
	place := func(r policy.Rule) int {
		if i := slices.IndexFunc(d.Proposals, func(p policy.Proposal) bool { return p.Rule == r.Name }); i >= 0 {
			return i
		}
		return len(d.Proposals)
	}
	g.Rules = slices.SortedStableFunc(slices.Values(g.Rules), func(a, b policy.Rule) int { return place(a) - place(b) })
	return &g
}

func (r *Report) add(d difference) {
	if r.Differing++; d.SamePolicy {
		r.Unreproduced++
	}
	if len(r.Differences) < maxDifferences {
		r.Differences = append(r.Differences, d)
	}
}

func (r *Report) noteUnrecorded(g *config.Group, o policy.Observation) {
	for _, rule := range g.Policy.Rules {
		_, recorded := o.Readings[rule.Name]
		if rule.Metric != nil && !recorded && !slices.Contains(r.Unrecorded, rule.Name) {
			r.Unrecorded = append(r.Unrecorded, rule.Name)
		}
	}
}

// identical compares the stored forms, since the recorded decision has been through
// that form. It ignores a float's last digits, in which processors differ.
func identical(recorded, replayed policy.Decision) (bool, error) {
	a, errA := json.Marshal(recorded)
	b, errB := json.Marshal(replayed)
	if err := errors.Join(errA, errB); err != nil || bytes.Equal(a, b) {
		return err == nil, err
	}
	left, right := json.NewDecoder(bytes.NewReader(a)), json.NewDecoder(bytes.NewReader(b))
	for {
		x, endX := left.Token()
		y, endY := right.Token()
		if endX != nil || endY != nil {
			return endX != nil && endY != nil, nil
		}
		m, numberX := x.(float64)
		n, numberY := y.(float64)
		if x != y && (!numberX || !numberY || math.Abs(m-n) > 1e-10*math.Abs(m)) {
			return false, nil
		}
	}
}
