package cli_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/server/admin"
	"github.com/bellows-autoscaler/bellows/internal/fake/openstackfake"
	"github.com/bellows-autoscaler/bellows/shared/members"
)

// storedMembers is a group for "bellows apply". Its members serve as soon as they are up.
const storedMembers = `
groups:
  db:
    resource: {kind: openstack/servers, name: db, flavor: m1.small, image: debian-12, networks: [private], roll: {batch: 1, canary: 1h}}
    min: 1
    max: 5
    warmup: 0s
`

func (o operator) members(args ...string) (r admin.MemberList) {
	o.Helper()
	out, err := o.command(append([]string{"members", "--format=json"}, args...)...).Output()
	if err != nil || json.Unmarshal(out, &r) != nil {
		o.Fatalf("members %s: %v\n%s", args, err, out)
	}
	return r
}

func TestSteeringAMemberOnAStore(t *testing.T) {
	project, bellows := deploy(t)
	o := operator{t, bellows}
	o.want(0, "web", "tick")
	o.want(0, "web-1", "members", "web")
	o.want(1, `did you mean "web-1"`, "member", "protect", "web", "web-2")
	o.want(2, "the form is: bellows member replace|", "member", "destroy", "web", "web-1")
	o.want(2, "the form is: bellows member drain GROUP MEMBER", "member", "drain", "web")
	o.want(1, `no "roll" in its policy`, "roll", "pause", "web")

	o.want(0, "web: protect web-1\nNot in effect yet", "member", "protect", "web", "web-1", "--reason", "it holds the lock")
	o.want(0, "protect web-1 waits for the next tick", "members", "web")
	o.want(1, "unprotect it first", "member", "replace", "web", "web-1")
	o.want(0, "web", "tick")
	o.want(0, "protected", "members", "web")
	o.want(0, " asked: it holds the lock", "history", "web")
	if tags := project.Servers()[0].Tags; !slices.Contains(tags, "bellows-protected") {
		t.Errorf("the server's tags are %q", tags)
	}
}

func TestSteeringAStoredGroupThroughAServer(t *testing.T) {
	project, bellows := deploy(t)
	o := operator{t, bellows}
	server := o.serve()
	// settle has the server evaluate the group until the members are as wanted.
	settle := func(done func(admin.MemberList) bool) (r admin.MemberList) {
		t.Helper()
		for range 20 {
			o.want(0, "db", "pin", "db", "1", "--at-least", "--for=1h", server)
			if r = o.members("db", server); done(r) {
				return r
			}
		}
		t.Fatalf("the group stays as %+v", r)
		return r
	}
	serving := func(n int) func(admin.MemberList) bool {
		return func(r admin.MemberList) bool { return len(r.Members) == n && r.Members[n-1].Health == "serving" }
	}
	o.want(0, "created", "apply", o.write("db.yaml", []byte(storedMembers)), server)
	first := settle(serving(1)).Members[0]

	o.want(0, "In effect now: "+first.Name+" is drained", "member", "drain", "db", first.Name, server)
	second := settle(serving(2)).Members
	o.want(1, "409 Conflict", "member", "undrain", "db", second[slices.IndexFunc(second, isServing)].ID, server)
	o.want(1, "404 Not Found", "member", "release", "db", "nobody", server)
	o.want(0, "db: release "+first.Name, "member", "release", "db", first.ID, "--reason=for the post-mortem", server)
	settle(serving(1))
	o.want(0, "with the admin token asked: for the post-mortem", "history", "db", server)
	if !slices.ContainsFunc(project.Servers(), func(s openstackfake.Server) bool { return s.ID == first.ID && !slices.Contains(s.Tags, "bellows:db") }) {
		t.Errorf("the released server is not left running: %+v", project.Servers())
	}

	o.want(1, "no roll is under way", "roll", "pause", "db", server)
	o.want(0, "changed", "apply", o.write("db.yaml", []byte(strings.Replace(storedMembers, "roll:", "metadata: {release: two}, roll:", 1))), server)
	settle(func(r admin.MemberList) bool { return r.Roll != nil && r.Roll.Updated == 1 })
	o.want(0, "db  roll  canary: 1 of 1 on template", "status", "db", server)
	o.want(0, "In effect now: paused: ", "roll", "pause", "db", server)
	o.want(0, "In effect now: canary: ", "roll", "resume", "db", server)
	o.want(0, "In effect now: roll", "roll", "back", "db", server)
	settle(func(r admin.MemberList) bool { return r.Roll.State == "rolled-back" && len(r.Members) == 1 })
	o.want(0, "In effect now: canary: ", "roll", "retry", "db", server)
}

func TestMembersShowsSlotsAndWhatTheyKeep(t *testing.T) {
	_, bellows := deploy(t)
	o := operator{t, bellows}
	o.write("bellows.yaml", []byte(strings.Replace(storedMembers, "roll: {batch: 1, canary: 1h}", "slots: {floating_network: public, volumes: [{name: data, size: 1}]}", 1)))
	tickUntil := func(done func(admin.MemberList) bool) {
		t.Helper()
		for range 20 {
			if o.want(0, "db", "tick"); done(o.members("db")) {
				return
			}
		}
		t.Fatalf("the group stays as %+v", o.members("db"))
	}
	tickUntil(func(r admin.MemberList) bool {
		return isServing(r.Members[0]) && r.Members[0].FloatingAddress.IsValid()
	})
	m := o.members("db").Members[0]
	out, _ := o.command("members", "db").Output()
	want := []string{"SLOT", "NAME", "ADDRESS", "FLOATING", "ZONE", "AGE", "TEMPLATE", "HEALTH", "0", "db-0", m.Address.String(), m.FloatingAddress.String(), m.Zone}
	if got := strings.Fields(string(out)); len(got) != len(want)+3 || !slices.Equal(got[:len(want)], want) {
		t.Errorf("the list is:\n%s", out)
	}

	o.want(0, "db: replace db-0", "member", "replace", "db", "0")
	tickUntil(func(r admin.MemberList) bool { return isServing(r.Members[0]) && r.Members[0].ID != m.ID })
	o.want(0, "pinned at 0", "pin", "db", "0", "--force", "--for=1h")
	tickUntil(func(r admin.MemberList) bool { return len(r.Members) == 0 && len(r.Kept) == 3 })
	o.want(0, m.Volumes[0], "members", "db")
	o.write("bellows.yaml", []byte(servedPolicy))
	o.want(0, m.Volumes[0], "members", "db")
	o.want(1, "no group", "members", "dc")
}

func isServing(m members.View) bool { return m.Health == members.Serving }

func TestADryRunShowsTheWorkOnMembersAndDoesNone(t *testing.T) {
	project, bellows := deploy(t)
	o := operator{t, bellows}
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the hook was called") }))
	defer hook.Close()
	o.write("bellows.yaml", []byte(strings.Replace(servedPolicy, "[private]", `[private], hooks: {before_delete: {url: "`+hook.URL+`"}}`, 1)))
	o.want(0, "web", "tick")
	o.want(0, "Not in effect yet", "resize", "web", "3")
	o.want(0, "create  ", "tick", "--dry-run")
	o.want(0, "Not in effect yet", "pin", "web", "0", "--force", "--for=1h")
	o.want(0, "before_delete", "tick", "--dry-run")
	if servers := project.Servers(); len(servers) != 1 || servers[0].Name != "web-1" {
		t.Errorf("the servers are %+v", servers)
	}
}
