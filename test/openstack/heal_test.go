//go:build e2e

package openstack_test

import (
	"context"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// guests answer probes at the addresses of a group's servers.
type guests struct {
	mu sync.Mutex
	// listeners are by server id. That of a dead guest stays, closed.
	listeners map[string]net.Listener
	// busy has the ids of those that answer 503 at /idle.
	busy sync.Map
}

const guestPort = "18080"

func playGuests(s *site) *guests {
	g := &guests{listeners: map[string]net.Listener{}}
	ctx, cancel := context.WithCancel(s.Context())
	var playing sync.WaitGroup
	playing.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(time.Second) {
			var reply struct {
				Servers []server
				Ports   []struct {
					Server    string `json:"device_id"`
					Addresses []struct {
						IP string `json:"ip_address"`
					} `json:"fixed_ips"`
				}
			}
			err := s.try(http.MethodGet, "compute", "servers?tags="+s.tag(), nil, &reply)
			// Neutron is the lab's slowest part, so it is asked only about new servers. It knows their addresses before Nova does.
			if slices.ContainsFunc(reply.Servers, func(m server) bool { return g.listeners[m.ID] == nil }) {
				err = s.try(http.MethodGet, "network", "v2.0/ports?network_id="+s.network, nil, &reply)
			}
			if err != nil {
				s.Error(err)
			}
			listed := func(id string) bool {
				return slices.ContainsFunc(reply.Servers, func(m server) bool { return m.ID == id })
			}
			g.mu.Lock()
			for id, l := range g.listeners {
				if !listed(id) {
					l.Close() // Its address may pass to another.
				}
			}
			for _, p := range reply.Ports {
				if listed(p.Server) && g.listeners[p.Server] == nil {
					if l, err := net.Listen("tcp", p.Addresses[0].IP+":"+guestPort); err == nil {
						g.listeners[p.Server] = l
						playing.Go(func() { _ = http.Serve(l, g.handler(p.Server)) })
					}
				}
			}
			g.mu.Unlock()
		}
		for id := range g.listeners {
			g.die(id)
		}
	})
	s.Cleanup(func() { cancel(); playing.Wait() })
	return g
}

func (g *guests) handler(id string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, busy := g.busy.Load(id); busy && r.URL.Path == "/idle" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}
}

func (g *guests) die(id string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.listeners[id].Close()
}

func TestBrokenMembersAreReplaced(t *testing.T) {
	t.Parallel()
	s, admin := newSite(t), login(t, credentials(t, "lab-admin"))
	bellows := deploy(t, s.policy("min: 3, max: 3", "heal: {after: 5s}", "")).serve(2 * time.Second)
	members := s.awaitSize(3)
	for i, fault := range []struct {
		reason string
		cause  func(path string)
	}{
		{"was deleted", func(path string) { s.remove("compute", path) }},
		{"is SHUTOFF", func(path string) { s.call(http.MethodPost, "compute", path+"/action", object{"os-stop": nil}, nil) }},
		{"is in ERROR", func(path string) {
			admin.call(http.MethodPost, "compute", path+"/action", object{"os-resetState": object{"state": "error"}}, nil)
		}},
	} {
		fault.cause("servers/" + members[i].ID)
		s.wantNoLeftovers(s.awaitSize(3, members[i]))
		s.wantCreated(4 + i)
		bellows.awaitLog(members[i].Name + " " + fault.reason)
	}
}

// It is not parallel, since it takes half of the lab down.
func TestADeadHost(t *testing.T) {
	web, db := newSite(t), newSite(t)
	t.Cleanup(db.removeParts)
	webGuests, dbGuests := playGuests(web), playGuests(db)
	// The grace is so short that Nova still places servers on the dead host.
	const resource = "availability_zones: [zone-1, zone-2], probe: {port: " + guestPort + ", path: /healthz}, heal: {after: 6s, quiet: 5s}"
	stateless := deploy(t, web.policy("min: 4, max: 4, warmup: 8s", resource, ""))
	stateful := deploy(t, db.policy("min: 2, max: 2, warmup: 8s", resource+", slots: {stop_timeout: 5s, volumes: [{name: data, size: 1}]}", ""))
	healing, waiting := stateless.serve(2*time.Second), stateful.serve(2*time.Second)
	inZone2 := func(all []server) []server {
		return slices.DeleteFunc(all, func(m server) bool { return m.Zone != "zone-2" })
	}
	lost, stranded := inZone2(web.awaitSize(4)), inZone2(db.awaitSize(2))[0]
	stateless.awaitServing(4)
	stateful.awaitServing(2)
	parts := db.holders(2, server.active)

	stopService(t, "nova-compute-2")
	for _, m := range lost {
		webGuests.die(m.ID)
	}
	dbGuests.die(stranded.ID)
	if slices.ContainsFunc(web.members(), func(m server) bool { return !m.active() }) {
		t.Fatal("Nova shows the dead host to a member, so this does not test the probe")
	}
	healing.awaitLog("no server in zone-2 works")
	web.wantNoLeftovers(web.awaitSize(4, lost...))
	web.wantCreated(6)
	for _, m := range lost {
		healing.awaitLog(`"verb":"delete","member":"` + m.Name + `","reason":"it fails its probe`)
	}

	waiting.awaitLog(stranded.Name + " does not stop")
	db.wantCreated(2)
	stateful.run("member", "replace", "web", stranded.Name, "--fenced")
	await(t, 2*time.Second, func() string {
		got := db.holders(2, func(m server) bool { return m.Zone == "zone-1" })
		return unless(len(got) == 4 && maps.Equal(got, parts), "the parts are %v, and were %v", got, parts)
	})
}

func TestAChangedTemplateRollsUntilItFails(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.create("compute", "os-server-groups", "server_group", object{"name": s.name, "policies": []string{"soft-anti-affinity"}})
	s.call(http.MethodPost, "compute", "os-keypairs", object{"keypair": object{"name": s.name}}, nil)
	t.Cleanup(func() { s.remove("compute", "os-keypairs/"+s.name) })
	const template = `roll: {batch: 1}, server_group: NAME, key_pair: NAME, security_groups: [default], availability_zones: [zone-1, zone-2], user_data: "#cloud-config\n"`
	policy := func(change string) string { return s.policy("min: 2, max: 2", template+", "+change, "") }
	d := deploy(t, policy("metadata: {release: a}"))
	bellows := d.serve(2 * time.Second)
	old := s.awaitSize(2)
	if old[0].Zone == old[1].Zone {
		t.Errorf("both members are in %s", old[0].Zone)
	}
	// The group has no probe, and Nova hides host_status from a member.
	if out := d.runFailing("doctor"); !strings.Contains(out, "a server whose host dies stays ACTIVE") || !strings.Contains(out, " 1 failed") {
		t.Errorf("want healing to be the only check that fails:\n%s", out)
	}

	bellows.stop()
	d.setPolicy(policy("flavor: lab.unschedulable"))
	bellows = d.serve(2 * time.Second)
	bellows.awaitLog("the roll has stopped") // It does once both zones have refused the flavor.
	bellows.awaitLog("No valid host was found")
	s.awaitSize(2)
	s.wantNoLeftovers(old)

	bellows.stop()
	d.setPolicy(policy("metadata: {release: b}"))
	d.serve(2 * time.Second)
	fresh := s.awaitSize(2, old...)
	s.wantNoLeftovers(fresh)
	if s.wantCreated(6); fresh[0].Metadata["release"] != "b" || fresh[1].Metadata["release"] != "b" {
		t.Errorf("after the roll: %+v", fresh)
	}
}
