//go:build e2e

package openstack_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
)

// A tenant is a site in a project of its own, so that its quotas bind no other test.
type tenant struct {
	*site
	admin   client
	project string
	// openrc has the variables that stand in place of clouds.yaml.
	openrc []string
}

func newTenant(t *testing.T, roles ...string) tenant {
	admin, auth := login(t, credentials(t, "lab-admin")), credentials(t, "lab")
	name := fmt.Sprint(t.Name(), "-", time.Now().Unix())
	project := admin.create("identity", "projects", "project", object{"name": name, "domain_id": "default"})
	user, err := login(t, auth).provider.GetAuthResult().(tokens.CreateResult).ExtractUser()
	if err != nil {
		t.Fatal(err)
	}
	for _, role := range roles {
		var found struct{ Roles []struct{ ID string } }
		admin.call(http.MethodGet, "identity", "roles?name="+role, nil, &found)
		admin.call(http.MethodPut, "identity", "projects/"+project+"/users/"+user.ID+"/roles/"+found.Roles[0].ID, nil, nil)
	}
	auth.Scope = &gophercloud.AuthScope{ProjectID: project}
	openrc := strings.Fields("OS_CLOUD= OS_USERNAME=demo OS_USER_DOMAIN_NAME=Default OS_PROJECT_DOMAIN_ID=default" +
		" OS_PROJECT_NAME=" + name + " OS_AUTH_URL=" + auth.IdentityEndpoint + " OS_PASSWORD=" + auth.Password)
	return tenant{siteOf(login(t, auth)), admin, project, openrc}
}

func (s tenant) deploy(group, resource string) *deployment {
	d := deploy(s.TB, s.policy(group, "cloud: null, heal: {after: 2s}, "+resource, ""))
	d.environment = s.openrc
	return d
}

func TestHealingAtNovasQuota(t *testing.T) {
	t.Parallel()
	s := newTenant(t, "member")
	s.admin.call(http.MethodPut, "compute", "os-quota-sets/"+s.project, object{"quota_set": object{"instances": 2}}, nil)
	s.deploy("min: 3, max: 3", "").serve(2 * time.Second).awaitLog("Quota exceeded for instances")
	victim := s.awaitSize(2)[0]
	s.shutOff(victim)
	s.wantNoLeftovers(s.awaitSize(2, victim))
	s.wantCreated(3)
}

// Nova accepts the replacement, and only its build meets the quota.
func TestHealingAtCindersQuota(t *testing.T) {
	t.Parallel()
	s := newTenant(t, "member")
	s.admin.call(http.MethodPut, "volumev3", "os-quota-sets/"+s.project, object{"quota_set": object{"volumes": 1}}, nil)
	bellows := s.deploy("min: 1, max: 1", "boot_volume: {size: 1, type: lab.fast}").serve(2 * time.Second)
	victim := s.awaitSize(1)[0]
	s.shutOff(victim)
	bellows.awaitLog("VolumeLimitExceeded")
	healed := s.awaitSize(1, victim)
	s.wantNoLeftovers(healed)

	var reply struct {
		Volumes []struct {
			Attachments []struct {
				Server string `json:"server_id"`
			}
		}
	}
	s.call(http.MethodGet, "volumev3", "volumes/detail", nil, &reply)
	if v := reply.Volumes; len(v) != 1 || len(v[0].Attachments) != 1 || v[0].Attachments[0].Server != healed[0].ID {
		t.Errorf("want one volume, that of %s, and have %+v", healed[0].ID, v)
	}
}

// Only the health monitor knows of the fault, and it can pass no replacement that is kept out of the pool.
func TestHealingAtOctaviasQuota(t *testing.T) {
	t.Parallel()
	s := newTenant(t, "member", "load-balancer_member")
	s.admin.call(http.MethodPut, "load-balancer", "v2/lbaas/quotas/"+s.project, object{"quota": object{"member": 2}}, nil)
	pool, g := s.newPool(s.name), playGuests(s.site)
	bellows := s.deploy("min: 2, max: 2", "load_balancer: {pool: NAME, port: "+guestPort+", drain: 2s}").serve(2 * time.Second)
	members := s.awaitSize(2)
	s.awaitPool(pool, members)

	g.die(members[0].ID)
	bellows.awaitLog("Quota has been met")
	healed := s.awaitSize(2, members[0])
	s.awaitPool(pool, healed)
	s.wantNoLeftovers(healed)
	s.wantCreated(3)
}

// changeBalancer tries until Octavia has applied the change before.
func (s *site) changeBalancer(method, path string, in, out any) {
	await(s, time.Second, func() string {
		err := s.try(method, "load-balancer", "v2/lbaas/"+path, in, out)
		return unless(err == nil, "%v", err)
	})
}

// newBarePool makes a load balancer with a pool, and returns the id of each.
func (s *site) newBarePool(name string) (balancer, pool string) {
	var made struct{ Loadbalancer, Pool struct{ ID string } }
	s.changeBalancer(http.MethodPost, "loadbalancers", object{"loadbalancer": object{"vip_subnet_id": s.subnet}}, &made)
	s.Cleanup(func() {
		s.changeBalancer(http.MethodDelete, "loadbalancers/"+made.Loadbalancer.ID+"?cascade=true", nil, nil)
	})
	s.changeBalancer(http.MethodPost, "pools", object{"pool": object{
		"name": name, "loadbalancer_id": made.Loadbalancer.ID, "protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN",
	}}, &made)
	return made.Loadbalancer.ID, made.Pool.ID
}

// newPool is newBarePool with a listener and a monitor. It returns the path of the pool's members.
func (s *site) newPool(name string) string {
	balancer, pool := s.newBarePool(name)
	s.changeBalancer(http.MethodPost, "listeners", object{"listener": object{
		"loadbalancer_id": balancer, "default_pool_id": pool, "protocol": "HTTP", "protocol_port": 80,
	}}, nil)
	s.changeBalancer(http.MethodPost, "healthmonitors", object{"healthmonitor": object{
		"pool_id": pool, "type": "TCP", "delay": 2, "timeout": 1, "max_retries": 1,
	}}, nil)
	return "v2/lbaas/pools/" + pool + "/members"
}

type poolMember struct {
	Name, Address string
	Status        string `json:"operating_status"`
	Enabled       bool   `json:"admin_state_up"`
}

func (s *site) poolMembers(path string) []poolMember {
	var reply struct{ Members []poolMember }
	s.call(http.MethodGet, "load-balancer", path, nil, &reply)
	return reply.Members
}

// awaitPool waits until the pool sends requests to these servers, and has no other member.
func (s *site) awaitPool(path string, servers []server) {
	s.Helper()
	var want []string
	for _, m := range servers {
		want = append(want, m.address(s)+" ONLINE enabled=true")
	}
	slices.Sort(want)
	await(s, time.Second, func() string {
		var got []string
		for _, m := range s.poolMembers(path) {
			got = append(got, fmt.Sprintf("%s %s enabled=%t", m.Address, m.Status, m.Enabled))
		}
		slices.Sort(got)
		return unless(slices.Equal(got, want), "the pool has %q, want %q", got, want)
	})
}
