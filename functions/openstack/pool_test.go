package openstack_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	fake "github.com/bellows-autoscaler/bellows/internal/fake/openstackfake"
)

const balanced = "load_balancer: {pool: web, port: 8080, subnet: private, drain: 1m}"

func (w *world) poolMemberOf(s fake.Server) (fake.Member, bool) {
	all := w.Members()
	if i := slices.IndexFunc(all, func(m fake.Member) bool { return m.Name == "bellows:web/"+s.ID }); i >= 0 {
		return all[i], true
	}
	return fake.Member{}, false
}

// wantPoolInStep wants a pool member for each server, and no other of the group's.
func (w *world) wantPoolInStep() {
	w.Helper()
	for _, s := range w.members() {
		if m, _ := w.poolMemberOf(s); m.Address != s.Address || m.Port != 8080 || m.Weight != 1 || !m.Enabled || m.Subnet != fake.ID(fake.Network) {
			w.Fatalf("%s at %s is in the pool as %+v", s.Name, s.Address, m)
		}
	}
	own := slices.DeleteFunc(w.Members(), func(m fake.Member) bool { return !strings.HasPrefix(m.Name, "bellows:web/") })
	if len(own) != len(w.members()) {
		w.Fatalf("the pool has %d of the group's members for %d servers", len(own), len(w.members()))
	}
}

func TestLoadBalancer(t *testing.T) {
	simulate(t, "members join after their warmup, through a balancer that answers 409", func(w *world) {
		w.Set(fake.Settings{BootTime: time.Minute, PoolTime: 5 * time.Second})
		w.fixed(8, balanced)
		w.run(time.Minute)
		if len(w.Members()) > 0 {
			w.Fatal("a server joined during BUILD")
		}
		w.run(3 * time.Minute)
		w.wantWhole(8)
		w.wantPoolInStep()
	})
	simulate(t, "a member is drained, removed and only then deleted, across processes", func(w *world) {
		old := w.established(2, balanced)
		w.Set(fake.Settings{PoolTime: 20 * time.Second})
		w.pin(1)
		var drained time.Duration
		w.run(4*time.Minute, func() {
			member, inPool := w.poolMemberOf(old[0])
			switch {
			case inPool && !w.exists(old[0]):
				w.Fatal("the server was deleted while it was in the pool")
			case inPool && member.Weight == 0:
				drained += tick
			case !inPool && drained < 80*time.Second:
				w.Fatalf("it left the pool %v after the drain was asked for", drained)
			}
			w.fixed(2, balanced)
		})
		w.wantWhole(1)
		w.wantPoolInStep()
	})
	simulate(t, "other people's members stay", func(w *world) {
		theirs := []string{"heat-member", "", "bellows:web2/1", "bellows:WEB/1"}
		for i, name := range theirs {
			w.AddMember(fake.Member{Pool: fake.Pool, Name: name, Address: "127.65.0.1", Port: 80 + i, Weight: 1})
		}
		before := w.Members()
		w.established(3, balanced)
		w.pin(0)
		w.run(5 * time.Minute)
		if !slices.Equal(w.Members(), before) {
			w.Errorf("the pool has %v", w.Members())
		}
	})
	simulate(t, "no member outlives a server that somebody deleted", func(w *world) {
		w.RemoveServer(w.established(3, balanced)[0].ID)
		w.run(4 * time.Minute)
		w.wantWhole(3)
		w.wantPoolInStep()
	})
	simulate(t, "an address that passes to a new server joins the pool anew", func(w *world) {
		old := w.established(3, balanced)[0]
		w.RemoveServer(old.ID)
		w.AddServer(fake.Server{Name: "heir", Address: old.Address, Tags: old.Tags})
		w.run(2 * time.Minute)
		w.wantPoolInStep()
	})
	simulate(t, "while Octavia is down the group grows, and deletes nothing", func(w *world) {
		old := w.established(3, balanced)
		w.answer(http.StatusServiceUnavailable, "down", "/load-balancer/")
		w.pin(4)
		w.run(time.Minute)
		w.wantCreated(4)
		w.pin(1)
		w.run(20*time.Minute, w.keeps(old...), func() { w.wantError("the load balancer cannot be read") })
		w.meddle = nil
		w.run(3 * time.Minute)
		w.wantWhole(1)
		w.wantPoolInStep()
	})
	simulate(t, "after a change of pool, members are in both until they go", func(w *world) {
		w.established(2, balanced)
		w.fixed(2, strings.Replace(balanced, "pool: web", "pool: web-next", 1))
		w.run(time.Minute)
		if len(w.Members()) != 4 {
			w.Fatalf("the pools have %v", w.Members())
		}
		w.pin(0)
		w.run(3 * time.Minute)
		w.wantWhole(0)
		w.wantPoolInStep()
	})
}

func TestRequestsReachOnlyServersThatCanTakeThem(t *testing.T) {
	for name, c := range map[string]struct {
		resource string
		// The guest starts to listen at ready, and must be getting requests at joined.
		ready, joined time.Duration
	}{
		"a server joins once its probe passes, within its warmup": {balanced + ", " + probed, 2 * time.Minute, 2*time.Minute + tick},
		"without a probe, it joins after its warmup":              {balanced, 5 * time.Minute, 6 * time.Minute},
	} {
		simulate(t, name, func(w *world) {
			w.Set(fake.Settings{BootTime: 20 * time.Second, MonitorTime: 30 * time.Second})
			w.deploy(policyOf("min: 1, max: 1, warmup: 5m", c.resource))
			w.step()
			booting := w.members()[0]
			w.ChangeServer(booting.ID, sicken)
			w.run(c.ready, func() {
				if w.GetsRequests(booting.Address) {
					w.Fatal("it gets requests while it boots")
				}
			})
			w.ChangeServer(booting.ID, func(s *fake.Server) { s.Sick = false })
			w.run(c.joined - c.ready)
			if !w.GetsRequests(booting.Address) {
				w.Fatal("it gets no requests")
			}
		})
	}
	for provider, ovn := range map[string]bool{"Amphora": false, "OVN": true} {
		simulate(t, "a drain stops new requests under "+provider, func(w *world) {
			w.Set(fake.Settings{OVN: ovn})
			old := w.established(2, balanced)
			w.pin(1)
			w.run(time.Minute, w.keeps(old...), func() {
				if _, inPool := w.poolMemberOf(old[0]); !inPool || w.GetsRequests(old[0].Address) || !w.GetsRequests(old[1].Address) {
					w.Fatalf("the pool has %+v", w.Members())
				}
			})
			w.run(2 * time.Minute)
			w.wantWhole(1)
		})
	}
}
