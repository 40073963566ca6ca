package core_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

var (
	noon = time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)
	web  = &core.Group{
		Policy:      &policy.Group{Name: "web", Min: 6, Max: 20, Mode: policy.Active},
		Fingerprint: "one",
		Resource:    cloud.Identity{Kind: "test/pool", Name: "web", Key: "web"},
	}
)

func linked() core.Record {
	r, _ := core.Link(core.Record{}, nil, web, "web", "link", noon)
	return r
}

// seeing returns the inputs of a step that finds the given size, some time after noon.
func seeing(r core.Record, size int, after time.Duration) core.Inputs {
	now := noon.Add(after)
	return core.Inputs{Group: web, Now: now, ID: after.String(), Observed: &core.Observed{
		Began: now, Epoch: r.Epoch, State: r.State, Resource: cloud.Observation{Size: size, Running: size},
	}}
}

// step runs twice, to show that the result depends on the arguments alone and that they are left as they were.
func step(t *testing.T, r core.Record, in core.Inputs, want core.Outcome) (core.Record, *core.Effects) {
	t.Helper()
	before, _ := json.Marshal(r)
	next, effects, err := core.Step(&r, in)
	again, effectsAgain, _ := core.Step(&r, in)
	if after, _ := json.Marshal(r); string(after) != string(before) || !reflect.DeepEqual(next, again) || !reflect.DeepEqual(effects, effectsAgain) {
		t.Fatalf("the step is not pure: its record went from %s to %s", before, after)
	}
	if err != nil || effects.Result.Outcome != want {
		t.Fatalf("got %+v, %v; want %s", effects, err, want)
	}
	return *next, effects
}

func TestAnOrderIsEnteredWithItsReply(t *testing.T) {
	r, placed := step(t, linked(), seeing(linked(), 4, 0), core.Unanswered)
	if placed.Order == nil || placed.Order.Size != 6 || len(placed.Entries) != 0 {
		t.Fatalf("the effects are %+v", placed)
	}
	entries, err := r.Replied(placed, core.Reply{At: noon.Add(time.Second)})
	if err != nil || len(entries) != 1 || entries[0].Outcome != core.Resized {
		t.Fatalf("the reply entered %+v, %v", entries, err)
	}
	if _, err := r.Replied(placed, core.Reply{At: noon.Add(time.Second)}); !errors.Is(err, core.ErrUnchanged) {
		t.Errorf("a second reply gave %v", err)
	}
	r, _ = step(t, r, seeing(r, 4, 5*time.Second), core.Waiting)
	step(t, r, seeing(r, 6, 10*time.Second), core.Held)
}

func TestAnOrderWithNoReplyIsSettledAfterItsLease(t *testing.T) {
	ordered, _ := step(t, linked(), seeing(linked(), 4, 0), core.Unanswered)
	step(t, ordered, seeing(ordered, 6, core.Lease-time.Second), core.Waiting)
	if _, landed := step(t, ordered, seeing(ordered, 6, core.Lease), core.Held); landed.Entries[0].Outcome != core.Resized {
		t.Errorf("an order that landed is entered as %s", landed.Entries[0].Outcome)
	}
	if _, lost := step(t, ordered, seeing(ordered, 4, core.Lease), core.Unanswered); lost.Entries[0].Outcome != core.Lapsed || lost.Order == nil {
		t.Errorf("an order that was lost gives %+v", lost)
	}
}

func TestAnObservationFromBeforeAnOrderIsOutdated(t *testing.T) {
	early := seeing(linked(), 4, time.Second)
	ordered, _ := step(t, linked(), seeing(linked(), 4, 0), core.Unanswered)
	if _, _, err := core.Step(&ordered, early); !errors.Is(err, core.ErrOutdated) {
		t.Errorf("got %v", err)
	}
}
