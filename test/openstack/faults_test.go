//go:build e2e

package openstack_test

import (
	"maps"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// stopService takes one of the lab's processes down until the test ends, or until the function that it returns is called.
func stopService(t *testing.T, name string) (restart func()) {
	lab := func(args ...string) {
		if out, err := exec.Command("../labs/openstack-lab", args...).CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
		}
	}
	t.Cleanup(func() { lab("up") })
	lab("down", name)
	return func() { lab("up") }
}

func (c client) hasVolume(id string) bool {
	var reply struct{ Volumes []struct{ ID string } }
	c.call(http.MethodGet, "volumev3", "volumes", nil, &reply)
	return slices.ContainsFunc(reply.Volumes, func(v struct{ ID string }) bool { return v.ID == id })
}

// It is not parallel, since it takes Cinder down.
func TestVolumesThatADeleteLeftAreRemovedOrReported(t *testing.T) {
	// The lab's Cinder lets a password login delete an attachment, and fails an application credential.
	s, db := newSite(t), newSite(t)
	t.Cleanup(db.removeParts)
	stateful := deploy(t, db.policy("min: 1, max: 1", "heal: {after: 2s}, slots: {volumes: [{name: data, size: 1}]}", ""))
	reporting := stateful.serve(2 * time.Second)
	d := deploy(t, s.policy("min: 1, max: 1", "cloud: lab, boot_volume: {size: 1}", ""))
	d.serve(2 * time.Second)
	var reply struct {
		Server struct {
			Volumes []struct{ ID string } `json:"os-extended-volumes:volumes_attached"`
		}
	}
	s.call(http.MethodGet, "compute", "servers/"+s.awaitSize(1)[0].ID, nil, &reply)
	volume := reply.Server.Volumes[0].ID
	lost := db.awaitSize(1)[0]
	stateful.awaitServing(1)
	parts := db.holders(1, server.active)

	restart := stopService(t, "cinder-api")
	db.remove("compute", "servers/"+lost.ID)
	d.run("pin", "web", "0", "--for", "1h", "--force")
	s.awaitSize(0)
	db.awaitSize(0)
	restart()
	await(t, 2*time.Second, func() string { return unless(!s.hasVolume(volume), "volume %s is left", volume) })
	await(t, time.Second, func() string {
		history := d.run("history", "web")
		return unless(strings.Contains(history, "left boot volume "+volume), "Bellows did not delete it:\n%s", history)
	})

	reporting.awaitLog("with a password login")
	db.remove("volumev3", "attachments/"+regexp.MustCompile(`delete attachment (\S+)`).FindStringSubmatch(reporting.log())[1])
	db.awaitSize(1, lost)
	if got := db.holders(1, server.active); len(got) != 2 || !maps.Equal(got, parts) {
		t.Errorf("the parts are %v, and were %v", got, parts)
	}
}

func TestTheDoctorKnowsCinderAndOctavia(t *testing.T) {
	t.Parallel()
	s := newTenant(t, "member", "load-balancer_member")
	s.admin.call(http.MethodPut, "volumev3", "os-quota-sets/"+s.project, object{"quota_set": object{"volumes": 2}}, nil)
	s.admin.call(http.MethodPut, "network", "v2.0/quotas/"+s.project, object{"quota": object{"floatingip": 1}}, nil)
	s.newBarePool(s.name)
	out := s.deploy("min: 1, max: 3", `boot_volume: {size: 1, type: lab.fats}, load_balancer: {pool: NAME, port: 80},
        slots: {floating_network: lab-public}`).runFailing("doctor")
	for _, want := range []string{`no volume type "lab.fats"`, "room for 2 more volumes", "room for 1 more floating addresses", "no listener uses pool"} {
		if !strings.Contains(out, want) {
			t.Errorf("want %q in:\n%s", want, out)
		}
	}
}

func TestALoadBalancedRollOfTenKeepsTenOnline(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	pool := s.newPool(s.name)
	playGuests(s)
	policy := func(release string) string {
		return s.policy("min: 10, max: 10", "roll: {batch: 5}, metadata: {release: "+release+"}, probe: {port: "+guestPort+"}, "+
			"heal: {after: 1m}, load_balancer: {pool: NAME, port: "+guestPort+", drain: 2s}", "")
	}
	d := deploy(t, policy("a"))
	bellows := d.serve(3 * time.Second)
	old := s.awaitSize(10)
	s.awaitPool(pool, old)

	bellows.stop()
	d.setPolicy(policy("b"))
	bellows = d.serve(3 * time.Second)
	// Each wait is for one more old server to leave the pool.
	for left := 9; left >= 0; left-- {
		await(t, time.Second, func() string {
			online, stale := 0, 0
			for _, m := range s.poolMembers(pool) {
				if m.Status == "ONLINE" && m.Enabled {
					online++
				}
				if slices.ContainsFunc(old, func(o server) bool { return strings.HasSuffix(m.Name, o.ID) }) {
					stale++
				}
			}
			if online < 10 {
				t.Fatalf("only %d members are ONLINE", online)
			}
			return unless(stale <= left, "%d old servers are in the pool", stale)
		})
	}
	s.awaitPool(pool, s.awaitSize(10, old...))
	s.wantCreated(20)
	if log := bellows.log(); strings.Contains(log, "answered 409") || strings.Count(log, `"verb":"join"`) != 10 {
		t.Error("want ten joins in the log, and no 409")
	}
}

func TestTheBootVolumeOfAFailedBuildIsRemoved(t *testing.T) {
	t.Parallel()
	s := newTenant(t, "member")
	d := s.deploy("min: 1, max: 1", "boot_volume: {size: 1, type: lab.broken}")
	d.serve(2 * time.Second).awaitLog("did not finish being created")
	d.run("pin", "web", "0", "--for", "1h", "--force")
	s.wantNoLeftovers(s.awaitSize(0))
	await(t, 2*time.Second, func() string {
		var reply struct{ Volumes []part }
		s.call(http.MethodGet, "volumev3", "volumes/detail", nil, &reply)
		return unless(len(reply.Volumes) == 0, "volumes are left: %+v", reply.Volumes)
	})
}

// The template stays the same throughout, since a new one would clear the zones' failures.
func TestAnUnknownVolumeTypeCountsAgainstNoZone(t *testing.T) {
	t.Parallel()
	s, admin := newSite(t), login(t, credentials(t, "lab-admin"))
	d := deploy(t, s.policy("min: 2, max: 2", "availability_zones: [zone-1, zone-2], boot_volume: {size: 1, type: NAME}", ""))
	d.serve(2 * time.Second).awaitLog("could not be found")
	admin.call(http.MethodPost, "volumev3", "types", object{"volume_type": object{"name": s.name}}, nil)
	if all := s.awaitSize(2); all[0].Zone == all[1].Zone {
		t.Errorf("both members are in %s", all[0].Zone)
	}
	s.wantCreated(2)
}

func TestADrainingMemberThatIsProtectedGetsItsTrafficBack(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	pool := s.newPool(s.name)
	playGuests(s)
	d := deploy(t, s.policy("min: 1, max: 1, warmup: 1s", "load_balancer: {pool: NAME, port: "+guestPort+", drain: 1h}", ""))
	d.serve(2 * time.Second)
	all := s.awaitSize(1)
	s.awaitPool(pool, all)
	d.run("pin", "web", "0", "--for", "1h", "--force")
	await(t, time.Second, func() string {
		got := s.poolMembers(pool)
		return unless(len(got) == 1 && !got[0].Enabled, "the pool has %+v", got)
	})
	d.run("member", "protect", "web", all[0].Name)
	s.awaitPool(pool, all)
	s.wantCreated(1)
}
