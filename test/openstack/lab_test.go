//go:build e2e || bench

// Package openstack_test runs bin/bellows against the OpenStack lab, as a user
// with only the member role. It checks the results through a client of its own.
package openstack_test

import (
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/config"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
)

// patience is for a lab that shares two cores with everything else.
const patience = 4 * time.Minute

type object = map[string]any

type client struct {
	testing.TB
	provider *gophercloud.ProviderClient
}

func credentials(t testing.TB, cloud string) gophercloud.AuthOptions {
	t.Helper()
	if os.Getenv("LAB_DIR") == "" {
		t.Fatal("the lab's settings are missing; run this through test/openstack/with-lab")
	}
	auth, _, _, err := clouds.Parse(clouds.WithCloudName(cloud))
	if err != nil {
		t.Fatal(err)
	}
	auth.AllowReauth = true
	return auth
}

func login(t testing.TB, auth gophercloud.AuthOptions) client {
	t.Helper()
	provider, err := config.NewProviderClient(t.Context(), auth)
	if err != nil {
		t.Fatal(err)
	}
	return client{t, provider}
}

// try makes a call that may fail. It works during clean-up too.
func (c client) try(method, service, path string, in, out any) error {
	base, err := c.provider.EndpointLocator(gophercloud.EndpointOpts{Type: service, Availability: gophercloud.AvailabilityPublic})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	//nolint:bodyclose // gophercloud closes it
	_, err = c.provider.Request(ctx, method, base+path, &gophercloud.RequestOpts{
		JSONBody: in, JSONResponse: out, OkCodes: []int{200, 201, 202, 204},
		MoreHeaders: map[string]string{"OpenStack-API-Version": "compute 2.52, volume 3.27"},
	})
	return err
}

func (c client) call(method, service, path string, in, out any) {
	c.Helper()
	if err := c.try(method, service, path, in, out); err != nil {
		c.Fatal(err)
	}
}

// create makes a thing that is deleted when the test ends, and returns its id.
func (c client) create(service, path, kind string, thing object) string {
	c.Helper()
	var made map[string]struct{ ID string }
	c.call(http.MethodPost, service, path, object{kind: thing}, &made)
	c.Cleanup(func() { c.remove(service, path+"/"+made[kind].ID) })
	return made[kind].ID
}

func (c client) remove(service, path string) {
	if err := c.try(http.MethodDelete, service, path, nil, nil); err != nil && !gophercloud.ResponseCodeIs(err, http.StatusNotFound) {
		c.Error(err)
	}
}

type server struct {
	ID, Name, Status string
	Task             string `json:"OS-EXT-STS:task_state"`
	Host             string `json:"OS-EXT-SRV-ATTR:host"`
	Zone             string `json:"OS-EXT-AZ:availability_zone"`
	Tags             []string
	Metadata         map[string]string
	Addresses        map[string][]struct{ Addr string }
	// Image is an object, or "" for a server with a boot volume.
	Image any
}

func (s server) active() bool { return s.Status == "ACTIVE" && s.Task == "" }

func (s server) address(on *site) string { return s.Addresses[on.name][0].Addr }

func (c client) list(path, query string) []server {
	c.Helper()
	var reply struct{ Servers []server }
	c.call(http.MethodGet, "compute", path+"?"+query, nil, &reply)
	return reply.Servers
}

func (c client) tagged(tag string) []server {
	c.Helper()
	return slices.DeleteFunc(c.list("servers/detail", "tags="+url.QueryEscape(tag)), func(s server) bool { return !slices.Contains(s.Tags, tag) })
}

// countActive takes the tag in any letter case.
func (c client) countActive(tag string) int {
	c.Helper()
	return len(c.list("servers", "status=ACTIVE&tags="+url.QueryEscape(tag)))
}

func (c client) removeAll(servers []server) {
	for _, s := range servers {
		c.remove("compute", "servers/"+s.ID)
	}
}

// await polls until pending returns "". Otherwise it returns what is still missing.
func await(t testing.TB, every time.Duration, pending func() string) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for missing := pending(); missing != ""; missing = pending() {
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %s", patience, missing)
		}
		time.Sleep(every)
	}
}

func unless(done bool, format string, args ...any) string {
	if done {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

// A site is one test's group, on a network of its own so that a leaked port shows.
type site struct {
	client
	name, network, subnet string
	began                 time.Time
}

func newSite(t testing.TB) *site { return siteOf(login(t, credentials(t, "lab"))) }

func siteOf(c client) *site {
	s := &site{client: c, name: "t" + strings.ToLower(rand.Text()[:8]), began: time.Now()}
	var made struct{ Subnet struct{ ID string } }
	s.network = c.create("network", "v2.0/networks", "network", object{"name": s.name})
	// Loopback addresses keep probes on this machine, and let the test play the guests.
	c.call(http.MethodPost, "network", "v2.0/subnets", object{"subnet": object{
		"network_id": s.network, "ip_version": 4, "enable_dhcp": false, "gateway_ip": nil,
		"cidr": fmt.Sprintf("127.%d.%d.0/24", 65+mathrand.N(60), mathrand.N(256)),
	}}, &made)
	s.subnet = made.Subnet.ID
	c.Cleanup(func() {
		c.removeAll(c.list("servers", "name="+s.name))
		await(c, time.Second, func() string { return unless(len(s.ports()) == 0, "ports are left on %s", s.name) })
	})
	return s
}

func (s *site) tag() string       { return "bellows:" + s.name }
func (s *site) members() []server { return s.tagged(s.tag()) }

// policy returns a file with the group "web". NAME stands for the site's name, and keys override the defaults.
func (s *site) policy(group, resource, rest string) string {
	return strings.ReplaceAll(fmt.Sprintf(`version: 1
groups:
  web:
    <<: [{%s}, {warmup: 5s}]
    resource:
      <<: [{%s}, {kind: openstack/servers, cloud: lab-appcred, name: NAME, flavor: lab.small, image: lab-image, networks: [NAME]}]
%s`, group, resource, rest), "NAME", s.name)
}

// boot creates servers in one call, without Bellows.
func (s *site) boot(count int, tags ...string) error {
	return s.try(http.MethodPost, "compute", "servers", object{"server": object{
		"name": s.name + "-direct", "flavorRef": os.Getenv("LAB_FLAVOR_ID"), "imageRef": os.Getenv("LAB_IMAGE_ID"),
		"networks": []object{{"uuid": s.network}}, "tags": tags, "min_count": count, "max_count": count,
	}}, nil)
}

func (s *site) shutOff(m server) {
	s.Helper()
	s.call(http.MethodPost, "compute", "servers/"+m.ID+"/action", object{"os-stop": nil}, nil)
}

// ports returns the ids of the servers to which the network's ports belong.
func (s *site) ports() []string {
	var reply struct {
		Ports []struct {
			Device string `json:"device_id"`
		}
	}
	s.call(http.MethodGet, "network", "v2.0/ports?network_id="+s.network, nil, &reply)
	var devices []string
	for _, p := range reply.Ports {
		devices = append(devices, p.Device)
	}
	return devices
}

// awaitTagged waits for exactly size ACTIVE servers with the tag, none of them one of gone.
func (s *site) awaitTagged(tag string, size int, gone ...server) (all []server) {
	s.Helper()
	await(s, 2*time.Second, func() string {
		// A detailed listing costs Nova and Neutron many times more than this one.
		if n := s.countActive(tag); n < size {
			return fmt.Sprintf("want %d ACTIVE servers tagged %s, and have %d", size, tag, n)
		}
		all = s.tagged(tag)
		return unless(len(all) == size && !slices.ContainsFunc(all, func(m server) bool {
			return !m.active() || slices.ContainsFunc(gone, func(g server) bool { return g.ID == m.ID })
		}), "want %d ACTIVE servers tagged %s, and have %+v", size, tag, all)
	})
	return all
}

func (s *site) awaitSize(size int, gone ...server) []server {
	s.Helper()
	return s.awaitTagged(s.tag(), size, gone...)
}

// wantNoLeftovers wants the network to have one port for each of the servers, and no other.
func (s *site) wantNoLeftovers(servers []server) {
	s.Helper()
	var ids []string
	for _, m := range servers {
		ids = append(ids, m.ID)
	}
	if ports := s.ports(); !slices.Equal(slices.Sorted(slices.Values(ports)), slices.Sorted(slices.Values(ids))) {
		s.Fatalf("the ports belong to %v, and the servers are %v", ports, ids)
	}
}

// wantCreated counts the site's servers, deleted ones too.
func (s *site) wantCreated(n int) {
	s.Helper()
	if all := s.list("servers", "name="+s.name+"&changes-since="+s.began.Add(-time.Minute).UTC().Format(time.RFC3339)); len(all) != n {
		s.Fatalf("%d servers were created, want %d: %+v", len(all), n, all)
	}
}

// A stack is Heat's own scaling group. Its servers are tagged with its name.
type stack struct {
	*site
	path string
}

func (s *site) newStack(size int) stack {
	s.Helper()
	template, err := os.ReadFile("../labs/openstack/heat-autoscaling-group.yaml")
	if err != nil {
		s.Fatal(err)
	}
	var made struct{ Stack struct{ ID string } }
	s.call(http.MethodPost, "orchestration", "stacks", object{
		"stack_name": s.name, "template": string(template), "parameters": object{"size": size, "network": s.network},
	}, &made)
	st := stack{s, "stacks/" + s.name + "/" + made.Stack.ID}
	s.Cleanup(st.delete)
	st.awaitStatus("CREATE_COMPLETE")
	return st
}

func (st stack) status() string {
	var reply struct {
		Stack struct {
			Status string `json:"stack_status"`
		}
	}
	st.call(http.MethodGet, "orchestration", st.path+"?resolve_outputs=false", nil, &reply)
	return reply.Stack.Status
}

func (st stack) awaitStatus(want string) {
	st.Helper()
	await(st, 2*time.Second, func() string { got := st.status(); return unless(got == want, "the stack is %s", got) })
}

func (st stack) delete() {
	if st.status() != "DELETE_COMPLETE" {
		st.remove("orchestration", st.path)
		st.awaitStatus("DELETE_COMPLETE")
	}
}
