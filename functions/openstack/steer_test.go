package openstack_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	fake "github.com/bellows-autoscaler/bellows/internal/fake/openstackfake"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/members"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

func (w *world) steer(q members.Request) {
	w.Helper()
	if _, err := w.engine.Steer(w.Context(), "web", q); err != nil {
		w.Fatal(err)
	}
}

func (w *world) ask(verb members.Verb, member string) {
	w.Helper()
	w.steer(members.Request{Verb: verb, Member: member})
}

func (w *world) wantRefusal(verb members.Verb, member, text string) {
	w.Helper()
	_, err := w.engine.Steer(w.Context(), "web", members.Request{Verb: verb, Member: member})
	if !errors.Is(err, core.ErrBadRequest) || !strings.Contains(fmt.Sprint(err), text) {
		w.Fatalf("%s %s: %v, want %q", verb, member, err, text)
	}
}

// drainedFirst is the invariant that a server is without requests for a minute before it leaves the pool.
func (w *world) drainedFirst(s fake.Server) func() {
	var drained time.Duration
	return func() {
		w.Helper()
		if _, inPool := w.poolMemberOf(s); inPool && !w.GetsRequests(s.Address) {
			drained += tick
		} else if !inPool && drained < time.Minute {
			w.Fatalf("%s left the pool after a drain of %v", s.Name, drained)
		}
	}
}

func TestSteering(t *testing.T) {
	simulate(t, "replace creates first, and the history says who and why", func(w *world) {
		old := w.established(2, balanced)
		w.steer(members.Request{Verb: members.Replace, Member: old[1].Name, By: "alice", Reason: "bad disk"})
		entries, err := w.engine.History(w.Context(), "web", store.Range{Limit: 1})
		if want := (members.Action{Verb: "replace", Member: old[1].Name, Reason: "alice asked: bad disk"}); err != nil ||
			entries[0].Outcome != core.Steered || entries[0].By != "alice" || entries[0].Actions[0] != want {
			w.Fatalf("%+v, %v", entries, err)
		}
		w.settle(w.keeps(old[0]), w.wantWell, w.atLeast(2), w.drainedFirst(old[1]))
		w.wantGone(old[1])
		w.wantAction("delete", "alice asked: bad disk")
	})
	simulate(t, "a member that is protected while it drains gets its traffic back", func(w *world) {
		old := w.established(2, balanced)
		w.pin(1)
		w.run(2 * tick)
		w.ask(members.Protect, old[0].ID)
		w.run(4*time.Minute, w.keeps(old[0]))
		w.wantWhole(1)
		w.wantPoolInStep()
		w.wantRefusal(members.Replace, old[0].Name, "unprotect it first")
		if !slices.Contains(w.members()[0].Tags, "bellows-protected") {
			w.Fatal("it has no tag")
		}
		w.ask(members.Unprotect, old[0].Name)
		w.pin(0)
		w.run(3 * time.Minute)
		w.wantWhole(0)
	})
	simulate(t, "protection holds where Nova takes no tag", func(w *world) {
		broken := w.established(3, "")[0]
		w.ChangeServer(broken.ID, func(s *fake.Server) { s.Status = "ERROR" })
		w.ask(members.Protect, broken.Name)
		w.run(5*time.Minute, w.keeps(broken))
		w.wantCreated(4)
	})
	simulate(t, "a drained member is kept, however it fares, until it is put back", func(w *world) {
		old := w.established(2, balanced)
		w.ask(members.SetAside, old[1].Name)
		w.run(tick)
		w.ChangeServer(old[1].ID, sicken)
		w.run(8*time.Minute, w.keeps(old...), w.wantWell)
		w.ChangeServer(old[1].ID, func(s *fake.Server) { s.Sick = false })
		if w.wantCreated(3); w.GetsRequests(old[1].Address) || w.view(old[1].Name).Health != members.Drained {
			w.Fatalf("%+v", w.view(old[1].Name))
		}
		w.pin(3)
		w.ask(members.PutBack, old[1].Name)
		w.settle(w.keeps(old...))
		w.wantPoolInStep()
	})
	for how, release := range map[string]func(*world, fake.Server){
		"by a command": func(w *world, s fake.Server) { w.ask(members.Release, s.Name) },
		"by its tag":   func(w *world, s fake.Server) { w.ChangeServer(s.ID, func(s *fake.Server) { s.Tags = nil }) },
	} {
		simulate(t, "a member that is released "+how+" is drained, and keeps its boot volume", func(w *world) {
			s := w.established(3, balanced+", "+fromVolume)[0]
			release(w, s)
			w.run(7*time.Minute, w.keeps(s), w.drainedFirst(s))
			w.wantWhole(3)
			w.wantPoolInStep()
			w.wantParts(0, 0, 4)
		})
	}
	simulate(t, "a released server takes its slot's parts, and the slot gets new ones", func(w *world) {
		before, s := w.threeSlots(slotted), w.named("web-1")
		w.ask(members.Release, "1")
		w.settle(w.keeps(s))
		w.wantParts(4, 4, 4)
		if after := w.identities(); after["web-1"] == before["web-1"] || *w.FloatingIPs()[1].Port != w.Ports()[1].ID || len(w.status().Kept) > 0 {
			w.Errorf("from %v to %v, with %+v", before, after, w.status().Kept)
		}
	})
	simulate(t, "what cannot be done is refused", func(w *world) {
		w.fixed(1, "")
		w.wantRefusal(members.Replace, "web-1", "first evaluation")
		s := w.established(1, "")[0]
		w.wantRefusal(members.Replace, s.Name+"x", `did you mean "`+s.Name)
		w.wantRefusal(members.PutBack, s.Name, "is not drained")
		w.wantRefusal(members.RollBack, "", `no "roll"`)
		w.wantRefusal("reboot", s.Name, "unknown verb")
	})
}

func TestABusyBalancer(t *testing.T) {
	simulate(t, "is no error, and the history has each join once", func(w *world) {
		w.Set(fake.Settings{PoolTime: 20 * time.Second})
		w.fixed(4, balanced)
		w.settle(w.wantWell)
		for _, s := range w.members() {
			w.wantVerbs(s.Name, "create join")
		}
	})
	simulate(t, "is one when it lasts", func(w *world) {
		w.answer(http.StatusConflict, `{"faultstring": "Load Balancer is immutable"}`, "POST", "/members")
		w.fixed(1, balanced)
		w.run(8 * time.Minute)
		w.wantError("immutable")
		w.wantVerbs(w.members()[0].Name, "create")
	})
}
