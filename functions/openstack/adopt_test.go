package openstack_test

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	fake "github.com/bellows-autoscaler/bellows/internal/fake/openstackfake"
)

// leftAlone is the invariant that a server keeps its one tag and stays out of the pool.
func (w *world) leftAlone(s fake.Server) func() {
	return func() {
		w.Helper()
		_, inPool := w.poolMemberOf(s)
		if inPool || w.count(func(o fake.Server) bool { return o.ID == s.ID && !o.Deleting && slices.Equal(o.Tags, s.Tags) }) != 1 {
			w.Fatalf("%s was not left alone; actions: %v", s.Name, w.actions)
		}
	}
}

func TestAdoption(t *testing.T) {
	simulate(t, "raises the size, once", func(w *world) {
		all := append(w.started(balanced), w.adopt("pet", fake.Zone1, time.Hour), w.adopt("young", fake.Zone1, 0))
		w.run(time.Hour, w.keeps(all...), w.wantWell)
		w.wantSize(4)
		w.wantCreated(2)
		w.wantPoolInStep()
		w.mark()
	})
	simulate(t, "beyond max is refused until max is raised", func(w *world) {
		old := w.established(2, balanced)
		pet := w.adopt("pet", fake.Zone1, time.Hour)
		w.run(2*time.Hour, w.keeps(old...), w.leftAlone(pet))
		w.wantDegraded("pet has the group's tag and is not adopted, because the group is at its max of 2")
		w.deploy(policyOf("min: 2, max: 3", balanced))
		w.run(5*time.Minute, w.keeps(append(old, pet)...))
		w.wantSize(3)
		w.wantWell()
	})
	simulate(t, "takes the oldest where only some fit", func(w *world) {
		w.deploy(policyOf("min: 2, max: 3", ""))
		w.run(3 * time.Minute)
		young := w.adopt("young", fake.Zone1, time.Hour)
		w.adopt("old", fake.Zone1, 2*time.Hour)
		w.run(10*time.Minute, w.keeps(w.members()...), w.leftAlone(young))
		w.wantDegraded("young has the group's tag")
	})
	simulate(t, "waits for a pin to be lifted", func(w *world) {
		old := w.started("")
		w.pin(2)
		pet := w.adopt("pet", fake.Zone1, time.Hour)
		w.run(2*time.Hour, w.keeps(old...), w.leftAlone(pet))
		w.wantDegraded("holds the group at 2")
		w.resume()
		w.run(time.Minute, w.keeps(append(old, pet)...))
		w.wantSize(3)
	})
	simulate(t, "is rolled only by a later template", func(w *world) {
		w.started("roll: {}")
		pet := w.adopt("pet", fake.Zone1, time.Hour)
		w.run(time.Hour, w.keeps(pet))
		w.wantCreated(2)
		w.deploy(policyOf(roomy, "roll: {}, image: "+fake.NextImage))
		w.run(20 * time.Minute)
		w.wantGone(pet)
		w.wantSize(3)
	})
	simulate(t, "takes back a member that was released", func(w *world) {
		released := w.started("")[1]
		w.ChangeServer(released.ID, func(s *fake.Server) { s.Tags = storeTags(*s) })
		w.run(10*time.Minute, w.keeps(released))
		w.wantSize(2)
		w.ChangeServer(released.ID, func(s *fake.Server) { s.Tags = released.Tags })
		w.run(10*time.Minute, w.keeps(w.members()...))
		w.wantSize(3)
	})
	simulate(t, "of a released member that was never replaced respects max too", func(w *world) {
		old := w.started("")
		released := w.resize(3)[2]
		w.ChangeServer(released.ID, func(s *fake.Server) { s.Tags = storeTags(*s) })
		w.fixed(2, "")
		w.run(10 * time.Minute)
		w.ChangeServer(released.ID, func(s *fake.Server) { s.Tags = released.Tags })
		w.run(10*time.Minute, w.keeps(old...), w.leftAlone(released))
		w.wantDegraded("is not adopted")
	})
	simulate(t, "is never a create of Bellows's own that lands late", func(w *world) {
		w.started("")
		var delayed *http.Request
		w.meddle = func(r *http.Request) (*http.Response, error) {
			if delayed != nil || r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/servers") {
				return nil, nil
			}
			body, _ := io.ReadAll(r.Body)
			delayed = r.Clone(w.Context())
			delayed.Body = io.NopCloser(bytes.NewReader(body))
			return nil, io.ErrUnexpectedEOF
		}
		w.resize(5)
		_ = w.loseReply(delayed)
		w.wantCreated(8)
		w.run(10 * time.Minute)
		w.wantSize(5)
		w.wantWell()
	})
}
