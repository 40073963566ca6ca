package openstack_test

import (
	"encoding/json"
	"testing"
	"time"

	fake "github.com/bellows-autoscaler/bellows/internal/fake/openstackfake"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/members"
)

// end plans and works from the group's record until the plan says that nothing is left.
func (w *world) end(ending members.Ending) members.Report {
	w.Helper()
	stored, err := w.store.Load(w.Context(), "web")
	r, decodeErr := core.DecodeRecord("web", stored.Data)
	if err != nil || decodeErr != nil {
		w.Fatal(err, decodeErr)
	}
	resource := w.engine.Config().Groups[0].Resource
	for range 40 {
		o, err := resource.Observe(w.Context(), cloud.View{Now: time.Now(), Memory: r.Memory, Store: r.Store})
		if err != nil {
			w.Fatal(err)
		}
		next := members.Plan(o.Inventory, decoded[members.Memory](w.T, r.Memory), members.Goal{Now: time.Now(), Ending: ending})
		if next.Report.Converged {
			return next.Report
		}
		planned, _ := json.Marshal(next.Memory)
		if r.Memory, err = resource.Resize(w.Context(), cloud.Order{Now: time.Now(), Memory: planned, Work: next.Work}); err != nil {
			w.Fatal(err)
		}
		time.Sleep(tick)
	}
	w.Fatalf("the group does not end: %+v", w.members())
	return members.Report{}
}

func TestTheEndOfAGroupWithSlots(t *testing.T) {
	const resource = balanced + ", slots: {floating_network: public, volumes: [{name: data, size: 1}, {name: scratch, size: 1, keep: false}]}"
	twoOfThree := func(w *world) {
		w.threeSlots(resource)
		w.pin(2)
		w.settle()
	}
	simulate(t, "a delete leaves only the kept volumes, and a server that was never a member", func(w *world) {
		twoOfThree(w)
		pet := w.adopt("pet", fake.Zone1, time.Hour)
		report := w.end(members.DeleteAll)
		w.keeps(pet)()
		if w.wantParts(0, 0, 3); len(report.Kept) != 3 || len(w.Servers()) != 1 || len(w.Members()) > 0 {
			w.Errorf("%+v, with %+v in %+v", report, w.Servers(), w.Members())
		}
	})
	simulate(t, "a release leaves the servers all that they had, their traffic too", func(w *world) {
		twoOfThree(w)
		old := w.members()
		report := w.end(members.ReleaseAll)
		w.keeps(old...)()
		if w.wantParts(2, 2, 5); len(report.Kept) != 1 || len(w.members()) > 0 || !w.GetsRequests(old[0].Address) {
			w.Errorf("%+v, with %+v", report, w.members())
		}
	})
}
