package openstack_test

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	fake "github.com/bellows-autoscaler/bellows/internal/fake/openstackfake"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/members"
	"github.com/bellows-autoscaler/bellows/shared/store/memory"
)

const zoned = "availability_zones: [az1, az2, az3]"

func isCreate(r *http.Request) bool {
	return r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/servers")
}

func TestTheTemplateReachesNova(t *testing.T) {
	simulate(t, "every key", func(w *world) {
		s := w.established(1, `image: `+fake.ID(fake.NextImage)+`, security_groups: [web], key_pair: web, user_data: reboot00,
        metadata: {role: web}, tags: [shop], config_drive: true, server_group: web, availability_zones: [az2], boot_volume: {size: 20, type: ssd}`)[0]
		want := `{"os:scheduler_hints": {"group": "` + fake.ID("web") + `"}, "server": {
			"name": "` + s.Name + `", "min_count": 1, "max_count": 1, "availability_zone": "az2",
			"flavorRef": "` + fake.ID(fake.Flavor) + `", "imageRef": "", "networks": [{"uuid": "` + fake.ID(fake.Network) + `"}],
			"security_groups": [{"name": "web"}], "key_name": "web", "config_drive": true,
			"user_data": "` + base64.StdEncoding.EncodeToString([]byte("reboot00")) + `", "tags": ["shop", "bellows:web", "` + storeTags(s)[0] + `"],
			"metadata": {"role": "web", "metering.server_group": "bellows:web", "bellows:template": "` + s.Metadata["bellows:template"] + `"},
			"block_device_mapping_v2": [{"boot_index": 0, "source_type": "image", "uuid": "` + fake.ID(fake.NextImage) + `",
				"destination_type": "volume", "volume_size": 20, "volume_type": "ssd", "delete_on_termination": true}]}}`
		if diff := cmp.Diff(decoded[any](w.T, []byte(want)), decoded[any](w.T, s.Request)); diff != "" {
			w.Error(diff)
		}
	})
	simulate(t, "its fingerprint never changes, or an upgrade would roll every group", func(w *world) {
		if got := w.established(1, "")[0].Metadata["bellows:template"]; got != "9271d2235f9a5206" {
			w.Errorf("fingerprint %s", got)
		}
	})
}

func decoded[T any](t *testing.T, data []byte) (v T) {
	t.Helper()
	if err := json.Unmarshal(data, &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestGrowth(t *testing.T) {
	simulate(t, "zones are filled evenly", func(w *world) {
		w.established(4, zoned)
		w.pin(8)
		w.run(time.Minute)
		w.wantZones(map[string]int{"az1": 3, "az2": 3, "az3": 2})
	})
	simulate(t, "a large step takes several orders and pages", func(w *world) {
		w.Set(fake.Settings{PageSize: 50})
		w.established(250, "")
		w.wantCreated(250)
	})
	simulate(t, "a full zone is passed over", func(w *world) {
		w.Set(fake.Settings{Capacity: map[string]int{fake.Zone2: 0}})
		w.established(6, zoned)
		w.wantZones(map[string]int{"az1": 3, "az2": 0, "az3": 3})
	})
	simulate(t, "a zone that does not exist is passed over", func(w *world) {
		w.established(4, "availability_zones: [nowhere, az2]")
	})
	simulate(t, "a create whose reply was lost is found and not repeated", func(w *world) {
		w.meddle = func(r *http.Request) (*http.Response, error) {
			if !isCreate(r) {
				return nil, nil
			}
			return nil, w.loseReply(r)
		}
		w.established(5, "")
		w.wantCreated(5)
	})
	simulate(t, "a create that never arrived is made up after the lease", func(w *world) {
		w.fixed(5, "")
		w.answer(http.StatusGatewayTimeout, "<html>", "POST", "/servers")
		w.run(tick)
		w.meddle = nil
		w.run(2 * tick)
		w.wantCreated(5)
	})
	simulate(t, "listings that lag cause no second create", func(w *world) {
		w.Set(fake.Settings{ListLag: 50 * time.Second})
		w.established(5, "")
		w.wantCreated(5)
	})
	simulate(t, "repeating an order is harmless, even from another process", func(w *world) {
		file := policyOf("min: 3, max: 3", zoned)
		planner := w.parse(file).Groups[0].Resource
		o, err := planner.Observe(w.Context(), cloud.View{Now: time.Now()})
		if err != nil {
			w.Fatal(err)
		}
		plan := members.Plan(o.Inventory, members.Memory{}, members.Goal{Now: time.Now(), Size: 5, OrderID: "a"})
		for _, r := range []*cloud.Resource{planner, planner, w.parse(file).Groups[0].Resource} {
			if err == nil {
				_, err = r.Resize(w.Context(), cloud.Order{ID: "a", Size: 5, Now: time.Now(), Work: plan.Work})
			}
		}
		if err != nil {
			w.Fatal(err)
		}
		w.wantCreated(5)
	})
	simulate(t, "a short quota gives what it can, and the rest once it is raised", func(w *world) {
		w.Set(fake.Settings{Quota: 6})
		w.fixed(10, "")
		w.run(tick)
		w.wantCreated(6)
		w.run(time.Hour, w.keeps(w.members()...), func() { w.wantError("Quota exceeded for instances") })
		if len(w.writes) > 20 {
			w.Errorf("%d calls in an hour", len(w.writes))
		}
		w.Set(fake.Settings{})
		w.run(11 * time.Minute)
		w.wantWhole(10)
	})
	simulate(t, "short hosts give what they can", func(w *world) {
		w.Set(fake.Settings{Capacity: map[string]int{fake.Zone1: 6}})
		w.fixed(10, "")
		w.run(2 * time.Minute)
		if got := w.count(working); got != 6 {
			w.Errorf("%d servers work, want 6", got)
		}
	})
	simulate(t, "failed creates back off, show the fault, leave nothing, and end with a new template", func(w *world) {
		w.Set(fake.Settings{Capacity: map[string]int{fake.Zone1: 0}})
		w.fixed(2, "")
		w.run(tick)
		w.run(time.Hour, w.atMost(2), func() { w.wantError("No valid host was found") })
		if w.Created() > 20 || len(w.members()) > 0 {
			w.Fatalf("%d servers were created in an hour, and %d are left", w.Created(), len(w.members()))
		}
		w.Set(fake.Settings{})
		w.fixed(2, "flavor: m1.large")
		w.run(2 * tick)
		w.wantWhole(2)
	})
	simulate(t, "a fault that Nova writes after the status is still shown", func(w *world) {
		w.fixed(1, "")
		w.run(tick)
		failed := w.members()[0]
		w.ChangeServer(failed.ID, func(s *fake.Server) { s.Status = "ERROR" })
		w.run(tick, w.keeps(failed))
		w.ChangeServer(failed.ID, func(s *fake.Server) { s.Fault = "No valid host was found." })
		w.run(tick)
		w.wantGone(failed)
		w.wantError("No valid host was found")
	})
	simulate(t, "a name that does not exist is reported before it is needed", func(w *world) {
		old := w.established(2, "")
		w.fixed(2, "image: debian-99")
		w.run(time.Minute, w.keeps(old...))
		w.wantError(`Glance has no image "debian-99"`)
	})
	simulate(t, "a silent Neutron does not stop a create", func(w *world) {
		w.established(2, "")
		w.meddle = func(r *http.Request) (*http.Response, error) {
			if strings.HasPrefix(r.URL.Path, "/network/") {
				<-r.Context().Done()
			}
			return nil, nil
		}
		w.run(20 * time.Minute)
		w.pin(3)
		w.run(time.Minute)
		w.wantWhole(3)
	})
	simulate(t, "an ambiguous name creates nothing", func(w *world) {
		w.answer(http.StatusOK, `{"images": [{"id": "1", "name": "debian-12"}, {"id": "2", "name": "debian-12"}]}`, "/images")
		w.fixed(2, "")
		w.run(time.Minute, w.atMost(0))
		w.wantError(`2 images named "debian-12"`)
	})
}

func TestABadListingChangesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		status     int
		body, page string
	}{
		"page one fails":           {503, "busy", ""},
		"page two fails":           {500, `{"computeFault": {"message": "cell down"}}`, "marker="},
		"page two is cut short":    {200, `{"servers": [{"id"`, "marker="},
		"a proxy answers":          {200, `{}`, ""},
		"no content":               {204, ``, ""},
		"null":                     {200, `{"servers": null}`, ""},
		"the microversion is lost": {200, `{"servers": [{"id": "1", "status": "ACTIVE"}]}`, ""},
		"the pages go round":       {200, `{"servers": [{"id": "1", "tags": []}], "servers_links": [{"rel": "next"}]}`, ""},
	} {
		simulate(t, name, func(w *world) {
			w.Set(fake.Settings{PageSize: 2})
			w.ChangeServer(w.established(4, "")[0].ID, stop)
			w.answer(c.status, c.body, "/servers/detail", c.page)
			w.writes = nil
			for _, size := range []int{1, 9} {
				w.pin(size)
				w.run(15*time.Minute, func() { w.wantError("listing servers") })
			}
			if len(w.writes) > 0 {
				w.Error(w.writes)
			}
		})
	}
}

// These listings succeed, and lack servers that are at work.
func TestAPartialListingChangesNothing(t *testing.T) {
	failCell := func(w *world, servers []fake.Server, down bool) {
		for _, s := range servers {
			w.ChangeServer(s.ID, func(s *fake.Server) { s.CellDown = down })
		}
	}
	wantNoWrites := func(w *world, complaint string) {
		w.writes = nil
		w.run(30*time.Minute, func() { w.wantError(complaint) })
		if len(w.writes) > 0 {
			w.Error(w.writes)
		}
	}
	for name, hidden := range map[string]int{"one member's cell is down": 1, "the only cell is down": 12} {
		simulate(t, name, func(w *world) {
			old := w.established(12, balanced)
			failCell(w, old[:hidden], true)
			wantNoWrites(w, "as when a cell is down")
			failCell(w, old, false)
			w.run(time.Minute)
			w.wantWhole(12)
			w.wantCreated(12)
		})
	}
	simulate(t, "with a new store, the pool tells who is missing", func(w *world) {
		failCell(w, w.established(3, balanced), true)
		w.store = memory.New()
		w.fixed(3, balanced)
		wantNoWrites(w, "as when a cell is down")
	})
	simulate(t, "the listing is empty, and the servers can be read", func(w *world) {
		w.established(3, "")
		w.answer(http.StatusOK, `{"servers": []}`, "/servers/detail")
		wantNoWrites(w, "which still exists")
	})
	simulate(t, "but a server that has lost its tag is released", func(w *world) {
		released := w.established(3, balanced)[0]
		w.ChangeServer(released.ID, func(s *fake.Server) { s.Tags = nil })
		w.run(5*time.Minute, w.keeps(released))
		w.wantWhole(3)
		w.wantPoolInStep()
	})
}
