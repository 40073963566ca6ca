package openstack_test

import (
	"strings"
	"testing"
	"time"

	fake "github.com/bellows-autoscaler/bellows/internal/fake/openstackfake"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/members"
)

func (w *world) wantRoll(state members.RollState, updated int) {
	w.Helper()
	if r := w.status().Roll; r == nil || r.State != state || r.Updated != updated {
		w.Fatalf("the roll is %+v, want %s with %d; error: %s; actions: %v", r, state, updated, w.last.Error, w.actions)
	}
}

func (w *world) wantRenewed(n int) {
	w.Helper()
	if got := w.count(renewed); got != n {
		w.Fatalf("%d servers have the new image, want %d; actions: %v", got, n, w.actions)
	}
}

// rolling starts a roll of four servers to the next image, and returns the old ones.
func (w *world) rolling(roll string) []fake.Server {
	w.Helper()
	old := w.established(4, probed+", user_data: secret, roll: {"+roll+"}")
	w.fixed(4, probed+", user_data: secret, image: debian-13, roll: {"+roll+"}")
	return old
}

func (w *world) spoilNewServers() {
	for _, s := range w.members() {
		w.ChangeServer(s.ID, func(s *fake.Server) { s.Sick = renewed(*s) })
	}
}

func TestACanary(t *testing.T) {
	simulate(t, "must stay healthy for its time, while growth uses the old template", func(w *world) {
		old := w.rolling("batch: 2, canary: 5m")
		w.run(3 * time.Minute)
		w.wantRoll(members.RollCanary, 1)
		canary := w.members()[4]
		w.ChangeServer(canary.ID, sicken)
		w.run(tick)
		w.ChangeServer(canary.ID, func(s *fake.Server) { s.Sick = false })
		w.pin(6)
		w.run(5*time.Minute, w.keeps(old...))
		w.wantRenewed(1)
		w.settle(w.atLeast(6))
		if w.wantRenewed(6); w.status().Roll != nil {
			w.Errorf("%+v", w.status().Roll)
		}
	})
	simulate(t, "that scale-in takes is made again", func(w *world) {
		w.rolling("canary: 1m")
		w.run(tick)
		w.pin(2)
		w.settle()
		w.wantRenewed(2)
	})
}

func TestAFailedRoll(t *testing.T) {
	halfway := func(w *world, roll string) {
		w.rolling(roll)
		w.run(105 * time.Second)
		w.wantRoll(members.Rolling, 2)
		w.ChangeServer(w.members()[len(w.members())-1].ID, sicken)
	}
	simulate(t, "goes back, grows with the old template, and can be retried", func(w *world) {
		halfway(w, "batch: 2")
		w.run(12 * time.Minute)
		w.wantRoll(members.RolledBack, 4)
		w.wantError("the roll has stopped")
		w.pin(5)
		w.run(2 * time.Minute)
		if w.wantRenewed(0); w.members()[4].UserData != "secret" || w.status().Converged {
			w.Fatalf("%+v", w.members()[4])
		}
		w.ask(members.RetryRoll, "")
		w.settle(w.atLeast(5))
		w.wantRenewed(5)
	})
	simulate(t, "can stay where it is, and still heals with the old template", func(w *world) {
		halfway(w, "batch: 2, on_failure: stop")
		w.run(8 * time.Minute)
		w.wantRoll(members.RollStopped, 1)
		w.wantRenewed(1)
		w.atLeast(4)()
	})
	for name, broken := range map[string]string{"an unknown image": "image: debian-99", "an unknown volume type": "boot_volume: {size: 1, type: typo}"} {
		simulate(t, "to "+name+" keeps no server from being healed", func(w *world) {
			old := w.established(3, "roll: {}")
			w.fixed(3, "roll: {}, "+broken)
			w.run(2 * tick)
			w.ChangeServer(old[0].ID, stop)
			w.run(5 * time.Minute)
			w.wantGone(old[0])
			w.wantRoll(members.RolledBack, 3)
		})
	}
	simulate(t, "is not one that meets a full zone", func(w *world) {
		w.established(2, twoZones+", roll: {}")
		w.Set(fake.Settings{Capacity: map[string]int{fake.Zone1: 1}})
		w.fixed(2, twoZones+", roll: {}, image: debian-13")
		w.settle()
		w.wantRenewed(2)
	})
}

func TestSteeringARoll(t *testing.T) {
	simulate(t, "a pause deletes and creates nothing", func(w *world) {
		old := w.rolling("")
		w.run(tick)
		w.ask(members.PauseRoll, "")
		w.run(5*time.Minute, w.keeps(old...), w.atMost(5), w.wantWell)
		w.wantRoll(members.RollPaused, 1)
		w.ask(members.ResumeRoll, "")
		w.settle()
		w.wantRenewed(4)
		w.wantRefusal(members.PauseRoll, "", "no roll is under way")
	})
	simulate(t, "a finished roll can be sent back", func(w *world) {
		w.rolling("batch: 4")
		w.settle()
		w.ask(members.RollBack, "")
		w.settle(w.atLeast(4), w.wantWell)
		w.wantRoll(members.RolledBack, 4)
		w.wantRenewed(0)
	})
	simulate(t, "user_data is stored only for a roll", func(w *world) {
		w.established(1, "user_data: hunter2")
		if stored, err := w.store.Load(w.Context(), "web"); err != nil || strings.Contains(string(stored.Data), "hunter2") {
			w.Errorf("%s: %v", stored.Data, err)
		}
	})
}

func TestARollThatMayDeleteFirst(t *testing.T) {
	simulate(t, "does so only without room", func(w *world) {
		w.rolling("delete_first: true")
		w.settle(w.atLeast(4))
		w.wantRenewed(4)
	})
	simulate(t, "runs one short at the quota, with no error", func(w *world) {
		w.rolling("delete_first: true, canary: 1m")
		w.Set(fake.Settings{Quota: 4, DeleteTime: 40 * time.Second})
		w.settle(w.atLeast(3), w.wantWell)
		w.wantRenewed(4)
		w.wantCreated(8)
	})
	simulate(t, "holds up no decision when the quota refuses it", func(w *world) {
		w.rolling("delete_first: true")
		w.Set(fake.Settings{Quota: 4})
		w.settle(func() {
			if w.last.Outcome == core.Waiting {
				w.Fatalf("the group waits: %s", w.last.Detail)
			}
		})
		w.wantAction("forgo", "Quota exceeded")
	})
	simulate(t, "and fails costs one server for a time", func(w *world) {
		old := w.rolling("delete_first: true")
		w.Set(fake.Settings{Quota: 4})
		w.run(10*time.Minute, w.spoilNewServers, w.keeps(old[1:]...))
		w.wantRoll(members.RolledBack, 4)
	})
}
