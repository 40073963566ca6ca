package openstack_test

import (
	"testing"
	"time"

	fake "github.com/bellows-autoscaler/bellows/internal/fake/openstackfake"
)

func renewed(s fake.Server) bool { return s.Image == fake.NextImage }

func TestRoll(t *testing.T) {
	const rolled = ", image: debian-13, roll: {batch: 2}"
	simulate(t, "it is off by default", func(w *world) {
		old := w.established(3, "")
		w.fixed(3, "image: debian-13")
		w.run(time.Hour, w.keeps(old...), w.atMost(3))
	})
	simulate(t, "turning it on, and keys outside the template, replace nothing", func(w *world) {
		old := w.established(3, "metadata: {a: 1, b: 2}")
		w.fixed(3, `metadata: {b: "2", a: "1"}, roll: {batch: 2}, heal: {after: 1m}, `+probed+", "+balanced)
		w.run(time.Hour, w.keeps(old...), w.atMost(3))
	})
	simulate(t, "a few at a time, never below the size, with zones even", func(w *world) {
		const base = zoned + ", " + balanced
		w.established(6, base)
		w.fixed(6, base+rolled)
		w.run(20*time.Minute, w.atMost(8), func() {
			if n := w.count(func(s fake.Server) bool { member, _ := w.poolMemberOf(s); return working(s) && member.Weight > 0 }); n < 6 {
				w.Fatalf("%d servers take traffic; actions: %v", n, w.actions)
			}
		})
		w.wantWhole(6)
		w.wantCreated(12)
		w.wantPoolInStep()
		w.wantZones(map[string]int{"az1": 2, "az2": 2, "az3": 2})
		if n := w.count(renewed); n != 6 {
			w.Errorf("%d servers have the new image", n)
		}
	})
	simulate(t, "an old server stays for the warmup of its successor", func(w *world) {
		old := w.established(2, "")
		w.run(10 * time.Minute)
		w.deploy(policyOf("min: 2, max: 2, warmup: 10m", rolled[2:]))
		w.run(10*time.Minute, w.keeps(old...))
		w.run(2 * time.Minute)
		w.wantGone(old...)
	})
	simulate(t, "a protected server is left out", func(w *world) {
		old := w.established(3, "")
		w.ChangeServer(old[0].ID, func(s *fake.Server) { s.Locked = true })
		w.fixed(3, rolled[2:])
		w.run(time.Hour, w.keeps(old[0]))
		w.wantWhole(3)
		w.wantCreated(5)
	})
	for name, fault := range map[string]func(*fake.Server){
		"fail their probe": sicken,
		"end in ERROR":     func(s *fake.Server) { s.Status = "ERROR" },
	} {
		simulate(t, "it stops when new servers "+name+", until the template changes", func(w *world) {
			old := w.established(4, probed)
			w.fixed(4, probed+rolled)
			w.run(2*time.Hour, w.keeps(old...), func() {
				for _, s := range w.members() {
					if renewed(s) {
						w.ChangeServer(s.ID, fault)
					}
				}
			})
			w.wantCreated(6)
			w.wantError("the roll has stopped")
			w.atMost(4)()
			w.fixed(4, probed+rolled+", user_data: mended")
			w.run(10 * time.Minute)
			w.wantGone(old...)
			w.wantWhole(4)
		})
	}
	simulate(t, "without room it waits, and deletes nothing", func(w *world) {
		old := w.established(3, "")
		w.Set(fake.Settings{Quota: 3})
		w.fixed(3, rolled[2:])
		w.run(time.Hour, w.keeps(old...))
		w.wantError("Quota exceeded")
	})
	simulate(t, "with room for less than a batch it goes on in smaller steps", func(w *world) {
		old := w.established(3, "")
		w.Set(fake.Settings{Quota: 4})
		w.fixed(3, rolled[2:])
		w.run(15 * time.Minute)
		w.wantGone(old...)
		w.wantWhole(3)
	})
}
