//go:build e2e

package openstack_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

// A view is a member as "bellows members" shows it.
type view struct {
	ID, Health, Protection string
	Busy                   bool
	WaitsFor               string `json:"waits_for"`
}

// A report is the output of "bellows members".
type report struct {
	Members []view
	Roll    struct{ State string }
}

func (r report) member(id string) view {
	if i := slices.IndexFunc(r.Members, func(m view) bool { return m.ID == id }); i >= 0 {
		return r.Members[i]
	}
	return view{}
}

func (d *deployment) awaitReport(want string, test func(report) bool) {
	d.Helper()
	await(d, time.Second, func() string {
		var r report
		out := d.run("members", "web", "--format", "json")
		if err := json.Unmarshal([]byte(out), &r); err != nil {
			d.Fatal(err)
		}
		return unless(test(r), "want %s:\n%s", want, out)
	})
}

// awaitServing waits until Bellows has seen this many members pass their checks.
func (d *deployment) awaitServing(count int) {
	d.Helper()
	d.awaitReport("the members to serve", func(r report) bool {
		return len(slices.DeleteFunc(r.Members, func(m view) bool { return m.Health != "serving" })) == count
	})
}

// actions returns what Nova has been asked to do to a server, oldest first.
func (c client) actions(m server) (all []string) {
	var reply struct{ InstanceActions []struct{ Action string } }
	c.call(http.MethodGet, "compute", "servers/"+m.ID+"/os-instance-actions", nil, &reply)
	for _, a := range slices.Backward(reply.InstanceActions) {
		all = append(all, a.Action)
	}
	return all
}

func TestHealingStartsRebootsAndRebuildsBeforeItReplaces(t *testing.T) {
	t.Parallel()
	s, admin := newSite(t), login(t, credentials(t, "lab-admin"))
	d := deploy(t, s.policy("min: 1, max: 1, warmup: 1s", "heal: {after: 2s, try: [start, reboot, rebuild]}", ""))
	d.serve(2 * time.Second)
	m := s.awaitSize(1)[0]
	crash := func(m server) {
		admin.call(http.MethodPost, "compute", "servers/"+m.ID+"/action", object{"os-resetState": object{"state": "error"}}, nil)
	}
	d.awaitServing(1)
	for _, step := range []struct {
		fault  func(server)
		remedy string
	}{{s.shutOff, "start"}, {crash, "reboot"}, {crash, "rebuild"}} {
		step.fault(m)
		await(t, time.Second, func() string {
			got := s.actions(m)
			return unless(got[len(got)-1] == step.remedy, "want %s after %v", step.remedy, got)
		})
		if healed := s.awaitSize(1)[0]; healed.ID != m.ID || healed.address(s) != m.address(s) {
			t.Fatalf("%s turned %+v into %+v", step.remedy, m, healed)
		}
		d.awaitServing(1)
	}
	if got := strings.Join(s.actions(m), " "); got != "create stop start resetState reboot resetState rebuild" {
		t.Errorf("Nova was asked to %s", got)
	}
	crash(m)
	s.wantNoLeftovers(s.awaitSize(1, m))
	s.wantCreated(2)
}

func TestAFallbackFlavorIsTakenAndKept(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := deploy(t, s.policy("min: 1, max: 1, warmup: 1s", "flavor: lab.unschedulable, fallback_flavors: [lab.small], roll: {}", ""))
	d.serve(2 * time.Second).awaitLog("No valid host")
	s.wantNoLeftovers(s.awaitSize(1))
	d.awaitReport("one member that serves, and no roll", func(r report) bool {
		return len(r.Members) == 1 && r.Members[0].Health == "serving" && r.Roll.State == ""
	})
	s.wantCreated(2)
}

func TestScaleInSparesBusyAndLockedMembers(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	g := playGuests(s)
	d := deploy(t, s.policy("min: 1, max: 3, warmup: 1s", "hooks: {busy: {port: "+guestPort+", path: /idle}}", ""))
	d.serve(2 * time.Second)
	d.run("resize", "web", "3")
	all := s.awaitSize(3)
	locked, busy, idle := all[0], all[1], all[2]
	s.call(http.MethodPost, "compute", "servers/"+locked.ID+"/action", object{"lock": nil}, nil)
	t.Cleanup(func() { s.call(http.MethodPost, "compute", "servers/"+locked.ID+"/action", object{"unlock": nil}, nil) })
	g.busy.Store(busy.ID, true)
	d.awaitServing(3)
	d.awaitReport("one busy and one locked", func(r report) bool {
		return r.member(busy.ID).Busy && !r.member(idle.ID).Busy && r.member(locked.ID).Protection == "locked"
	})

	d.run("resize", "web", "1")
	s.awaitSize(2, idle)
	d.awaitReport("the busy one to be waited for", func(r report) bool { return r.member(busy.ID).WaitsFor != "" })
	s.awaitSize(2, idle)
	g.busy.Delete(busy.ID)
	s.wantNoLeftovers(s.awaitSize(1, idle, busy))
}

func TestSteeringMembersOfTwoPools(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	front, back := s.newPool(s.name), s.newPool(s.name+"-back")
	playGuests(s)
	d := deploy(t, s.policy("min: 1, max: 1, warmup: 1s", "probe: {port: "+guestPort+"}, load_balancers: ["+
		"{pool: NAME, port: "+guestPort+", drain: 2s}, {pool: NAME-back, port: "+guestPort+", drain: 2s}]", ""))
	d.serve(2 * time.Second)
	serves := func(servers []server) {
		t.Helper()
		s.awaitPool(front, servers)
		s.awaitPool(back, servers)
		d.awaitServing(len(servers))
	}
	first := s.awaitSize(1)
	serves(first)

	for _, verb := range []string{"protect", "unprotect"} {
		d.run("member", verb, "web", first[0].Name)
		await(t, time.Second, func() string {
			tags := s.members()[0].Tags
			return unless(slices.Contains(tags, "bellows-protected") == (verb == "protect"), "after %s the tags are %v", verb, tags)
		})
		d.awaitReport("it to show", func(r report) bool { return (r.member(first[0].ID).Protection != "") == (verb == "protect") })
	}

	d.run("member", "replace", "web", first[0].Name, "--reason", "its disk is slow")
	second := s.awaitSize(1, first...)
	serves(second)

	d.run("member", "drain", "web", second[0].Name)
	third := slices.DeleteFunc(s.awaitSize(2), func(m server) bool { return m.ID == second[0].ID })
	for _, pool := range []string{front, back} {
		await(t, time.Second, func() string {
			enabled := slices.DeleteFunc(s.poolMembers(pool), func(m poolMember) bool { return !m.Enabled })
			return unless(len(enabled) == 1 && enabled[0].Address == third[0].address(s), "the pool sends requests to %+v", enabled)
		})
	}

	d.run("member", "release", "web", second[0].Name)
	s.awaitSize(1, second...)
	serves(third)
	s.wantNoLeftovers(append(second, third...))
	if history := d.run("history", "web"); !strings.Contains(history, "its disk is slow") {
		t.Errorf("the history lacks the reason:\n%s", history)
	}
}

// The quota has no room for a third server, so each step deletes first.
func TestACanaryAtAFullQuotaIsSentBackAndRetried(t *testing.T) {
	t.Parallel()
	s := newTenant(t, "member")
	s.admin.call(http.MethodPut, "compute", "os-quota-sets/"+s.project, object{"quota_set": object{"instances": 2}}, nil)
	template := func(release, canary string) string {
		return "roll: {batch: 2, delete_first: true, canary: " + canary + "}, metadata: {release: " + release + "}"
	}
	awaitReleases := func(want ...string) {
		t.Helper()
		await(t, 2*time.Second, func() string {
			var got []string
			for _, m := range slices.DeleteFunc(s.members(), func(m server) bool { return !m.active() }) {
				got = append(got, m.Metadata["release"])
			}
			if slices.Sort(got); len(got) == 0 {
				t.Fatal("no server is running")
			}
			return unless(slices.Equal(got, want), "the releases are %v, want %v", got, want)
		})
	}
	const size = "min: 2, max: 2, warmup: 1s"
	d := s.deploy(size, template("a", "1h"))
	bellows := d.serve(2 * time.Second)
	d.awaitServing(2)
	change := func(resource string) {
		bellows.stop()
		d.setPolicy(s.policy(size, "cloud: null, "+resource, ""))
		bellows = d.serve(2 * time.Second)
	}
	awaitRoll := func(state string) {
		t.Helper()
		d.awaitReport("the roll to be "+state, func(r report) bool { return r.Roll.State == state })
	}

	change(template("b", "1h"))
	awaitReleases("a", "b")
	d.awaitServing(2)
	awaitRoll("canary")
	d.run("roll", "pause", "web")
	awaitRoll("paused")
	s.wantCreated(3)

	d.run("roll", "back", "web")
	awaitReleases("a", "a")
	awaitRoll("rolled-back")

	change(template("b", "3s"))
	d.run("roll", "retry", "web")
	awaitReleases("b", "b")
	awaitRoll("")
	s.wantNoLeftovers(s.awaitSize(2))
	s.wantCreated(6)
}

func TestDeletingAGroupWithSlotsKeepsOnlyItsData(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	t.Cleanup(s.removeParts)
	d := deploy(t, "stored_groups: {clouds: [lab-appcred]}")
	group := write(t, d.dir, "group.yaml", s.policy("min: 1, max: 1, warmup: 1s",
		"slots: {volumes: [{name: data, size: 1}, {name: scratch, size: 1, keep: false}]}", ""))
	launch(t, d.command("serve", "--listen", d.address, "--tick", "2s")).awaitLog("listening")
	d.run("apply", group)
	m := s.awaitSize(1)[0]
	d.awaitServing(1)
	if parts := s.parts(); len(parts) != 3 {
		t.Fatalf("want a port and two volumes, and have %v", parts)
	}

	d.run("delete", "web", "--wait", patience.String())
	if got := strings.Join(s.actions(m), " "); got != "create stop delete" {
		t.Errorf("Nova was asked to %s", got)
	}
	var reply struct{ Volumes []part }
	s.call(http.MethodGet, "volumev3", "volumes/detail?name="+s.name+"-0-data", nil, &reply)
	if parts, v := s.parts(), reply.Volumes; len(parts) != 1 || len(v) != 1 || v[0].Status != "available" {
		t.Fatalf("want only the data volume, and have %v, of which that is %+v", parts, v)
	}
	if unused := d.run("status", "--unused", "--format", "json"); !strings.Contains(unused, reply.Volumes[0].ID) {
		t.Errorf("the volume that is kept is not listed: %s", unused)
	}
}
