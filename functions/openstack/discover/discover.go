// Package discover reads the Heat stacks of one project that have a scaling group. It only reads.
package discover

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/bellows-autoscaler/bellows/functions/openstack/internal/keystone"
	"github.com/bellows-autoscaler/bellows/internal/discovery"
)

var heat = keystone.Service{Name: "Heat", Type: "orchestration"}

const (
	pageSize = "100"
	// nestedDepth is Heat's default limit on nesting.
	nestedDepth = "5"
)

type finder struct {
	discovery.Found
	session *keystone.Session
}

// Find searches the project that clouds.yaml or the OS_* variables name. A call that Heat refuses costs only its own stack.
func Find(ctx context.Context, filter discovery.Filter) (discovery.Found, error) {
	s := &finder{session: keystone.NewSession("", func() (keystone.Credentials, error) { return keystone.Find("") }, nil)}
	stacks, err := s.listStacks(ctx)
	if err != nil && keystone.Status(err) == 0 {
		return discovery.Found{}, err
	}
	s.Failed("Heat's stacks", "stacks:index", err)
	for _, st := range stacks {
		tags := map[string]string{}
		for _, tag := range st.Tags {
			key, value, _ := strings.Cut(tag, "=")
			tags[key] = value
		}
		if filter.Matches(tags, st.Name) {
			s.addStacks(ctx, st)
		}
	}
	return s.Found, ctx.Err()
}

type stack struct {
	ID         string
	Name       string `json:"stack_name"`
	Status     string `json:"stack_status"`
	Tags       []string
	Parameters map[string]json.RawMessage
}

func (st stack) path() string {
	return "stacks/" + url.PathEscape(st.Name) + "/" + url.PathEscape(st.ID)
}

func get[T any](ctx context.Context, s *finder, path string) (T, error) {
	return discovery.RetryThrottled(ctx, func() (reply T, err error) {
		err = s.session.Get(ctx, heat, path, &reply)
		return reply, err
	})
}

// listStacks asks until a page is empty, since Heat may cut a page short and not say so.
func (s *finder) listStacks(ctx context.Context) (all []stack, err error) {
	for query := (url.Values{"limit": {pageSize}}); ; {
		page, err := get[struct{ Stacks []stack }](ctx, s, "stacks?"+query.Encode())
		if err != nil || len(page.Stacks) == 0 || page.Stacks[len(page.Stacks)-1].ID == query.Get("marker") {
			return all, err
		}
		all = append(all, page.Stacks...)
		query.Set("marker", all[len(all)-1].ID)
	}
}

type resource struct {
	Name  string `json:"resource_name"`
	Type  string `json:"resource_type"`
	ID    string `json:"physical_resource_id"`
	Links []struct{ Rel, Href string }
}

// linked returns the "stack" whose template has the resource, or the "nested" one that it stands for.
func (r resource) linked(rel string) stack {
	for _, link := range r.Links {
		if link.Rel == rel {
			name, _ := url.PathUnescape(path.Base(path.Dir(link.Href)))
			return stack{Name: name, ID: path.Base(link.Href)}
		}
	}
	return stack{}
}

func (r resource) isGroup() bool {
	return strings.HasSuffix(r.Type, "::AutoScalingGroup") || r.Type == "OS::Heat::ResourceGroup"
}

// addStacks adds the stack, and each one nested in it, that has a scaling group.
func (s *finder) addStacks(ctx context.Context, root stack) {
	address := "stack " + root.Name
	if strings.HasPrefix(root.Status, "DELETE") {
		s.Skipf(address, "it is being deleted")
		return
	}
	listed, err := get[struct{ Resources []resource }](ctx, s, root.path()+"/resources?nested_depth="+nestedDepth)
	if s.Failed(address, "resource:index", err) {
		return
	}
	byOwner, scaling := map[string][]resource{}, map[string]stack{}
	for _, r := range listed.Resources {
		owner := r.linked("stack")
		if byOwner[owner.ID] = append(byOwner[owner.ID], r); r.isGroup() {
			scaling[owner.Name] = owner
		}
	}
	if len(scaling) == 0 {
		s.Skipf(address, "it has no scaling group")
	}
	for _, name := range slices.Sorted(maps.Keys(scaling)) {
		s.read(ctx, scaling[name], byOwner[scaling[name].ID])
	}
}

// read adds what the stack was created with.
func (s *finder) read(ctx context.Context, st stack, resources []resource) {
	address := "stack " + st.Name
	shown, err := get[struct{ Stack stack }](ctx, s, st.path()+"?resolve_outputs=false")
	if s.Failed(address, "stacks:show", err) {
		return
	}
	template, err := get[map[string]json.RawMessage](ctx, s, st.path()+"/template")
	if s.Failed(address, "stacks:template", err) {
		return
	}
	environment, err := get[map[string]json.RawMessage](ctx, s, st.path()+"/environment")
	if s.Failed(address, "stacks:environment", err) {
		return
	}
	files, err := get[map[string]string](ctx, s, st.path()+"/files")
	if s.Failed(address, "stacks:files", err) {
		return
	}
	// The stack's parameters are those in force, with its own id among them.
	parameters := map[string]any{"parameters": shown.Stack.Parameters, "parameter_defaults": environment["parameter_defaults"], "resource_registry": environment["resource_registry"]}
	if template["resources"], err = withIDs(template["resources"], resources); err != nil {
		s.Skipf(address, "%v", err)
		return
	}
	s.Stacks = append(s.Stacks, discovery.Stack{Name: st.Name, Template: encode(template), Environment: encode(parameters), Files: files})
}

// referable are the types that a server names by id, and that outlive it.
var referable = []string{"OS::Neutron::Net", "OS::Neutron::Subnet", "OS::Neutron::SecurityGroup", "OS::Nova::ServerGroup", "OS::Nova::KeyPair", "OS::Octavia::Pool"}

// withIDs writes into a template's resources the ids that they were given, which a template alone
// cannot know. It blanks the nested stacks, each of which is read by itself.
func withIDs(definitions json.RawMessage, resources []resource) (json.RawMessage, error) {
	var byName map[string]map[string]json.RawMessage
	if err := json.Unmarshal(definitions, &byName); err != nil {
		return nil, fmt.Errorf("its template is not in Heat's own format: %w", err)
	}
	for _, r := range resources {
		switch definition := byName[r.Name]; {
		case definition == nil:
		case r.ID != "" && slices.Contains(referable, r.Type):
			definition["external_id"] = encode(r.ID)
		case r.linked("nested").ID != "" && !r.isGroup():
			definition["type"] = encode("OS::Heat::None")
		}
	}
	return encode(byName), nil
}

// encode is for what was decoded from JSON, on which Marshal cannot fail.
func encode[T any](value T) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}
