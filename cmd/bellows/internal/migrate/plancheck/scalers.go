package plancheck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/migrate/draft"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/migrate/terraform"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// A scaler is something that will be resizing a resource once the plan is applied.
type scaler struct {
	name   string
	target draft.Resource
	// autoscaler is the same for the parts of one, such as an Auto Scaling group's policies.
	autoscaler string
	// turnOff is the advice on how to stop it.
	turnOff string
	// from is nil for one of Bellows' groups.
	from *terraform.Resource
	// pool is the Octavia pool that the servers of one of Bellows' groups join.
	pool string
}

// gke is the autoscaler of GKE, and of a group that sets the floor under it.
const gke = "gke"

func (c *checker) readPolicies(path string) error {
	if path != "" {
		file, err := field.Read(path)
		if err != nil {
			return err
		}
		c.readPolicy(path, file)
	}
	// Bellows' modules keep the policy's text here, so that a plan shows its diff.
	for _, r := range c.doc.Managed("terraform_data") {
		text := r.Get("triggers_replace.policy").Text()
		if text == "" && r.Change != nil {
			text = r.Change.Before.Get("triggers_replace.policy").Text()
		}
		if file, err := field.Parse(r.Address, []byte(text)); err == nil && strings.HasSuffix(r.Address, "module.release.terraform_data.check") {
			c.readPolicy(r.Address, file)
		}
	}
	return nil
}

func (c *checker) readPolicy(source string, file *field.File) {
	for _, document := range file.Documents() {
		c.Policies = append(c.Policies, source)
		for name, body := range document.Map().Get("groups").Map().All() {
			name := fmt.Sprintf("Bellows' group %q", name)
			c.readGroup(body, name, "set mode: shadow on "+name)
		}
	}
}

// readGroup adds a scaler for a group, unless it is in shadow mode.
func (c *checker) readGroup(definition field.Value, name, turnOff string) {
	m := definition.Map()
	keys := m.Get("resource").Map()
	s := scaler{name: name, autoscaler: name, turnOff: turnOff, pool: keys.Get("load_balancer").Map().Get("pool").Text()}
	for key, value := range keys.All() {
		s.target.Set(key, value.Text())
	}
	if s.target.Kind == draft.PoolFloor {
		s.target.Kind, s.autoscaler = draft.NodePool, gke
	}
	if strings.EqualFold(m.Get("mode").Text(), string(policy.Shadow)) {
		c.shadows = append(c.shadows, s)
	} else {
		c.scalers = append(c.scalers, s)
	}
}

// findScalers adds the clouds' own autoscalers, except those that are switched off.
func (c *checker) findScalers() {
	add := func(r *terraform.Resource, target draft.Resource, autoscaler, turnOff string) {
		c.scalers = append(c.scalers, scaler{name: r.Address, target: target, autoscaler: autoscaler, turnOff: fmt.Sprintf(turnOff, r.Address), from: r})
	}
	for _, r := range c.doc.Managed("aws_appautoscaling_target") {
		if slices.ContainsFunc(terraform.Suspensions, func(key string) bool { return !r.Get("suspended_state." + key).Bool(false) }) {
			add(r, r.Target, r.Address, "remove %s, or set all three keys of its suspended_state to true")
		}
	}
	for _, r := range c.doc.Managed(terraform.AutoScalingTypes...) {
		if r.Get("enabled").Bool(true) {
			add(r, r.Target, "ec2 auto scaling", "remove %s")
		}
	}
	for _, r := range c.doc.Managed("aws_ecs_capacity_provider") {
		if terraform.ManagedScaling(r) {
			add(r, r.Target, r.Address, `set status = "DISABLED" in the managed_scaling of %s`)
		}
	}
	for _, s := range c.sizes {
		if !strings.HasPrefix(s.Owner.Type, "aws_emr_") {
			continue
		}
		if s.Owner.Get(parent(s.Path)).Get("autoscaling_policy").Present() {
			add(s.Owner, s.Target, "emr rules", "remove the autoscaling_policy of %s")
			c.scalers[len(c.scalers)-1].name = "its autoscaling_policy"
		}
		for _, r := range c.doc.Managed("aws_emr_managed_scaling_policy") {
			if r.Get("cluster_id").Text() == s.Target.Cluster {
				add(r, s.Target, r.Address, "remove %s")
			}
		}
	}
	for _, r := range c.doc.Managed(terraform.ComputeTypes...) {
		if r.Get("autoscaling_policy.mode").Text() != "OFF" {
			add(r, r.Target, r.Address, `set mode = "OFF" in the autoscaling_policy of %s`)
		}
	}
	for _, p := range c.doc.Pools() {
		if p.Get("autoscaling").Present() {
			c.scalers = append(c.scalers, scaler{
				name: "GKE's cluster autoscaler", target: p.Target, autoscaler: gke, from: p.Owner,
				turnOff: "remove the pool's autoscaling block; or keep both, with kind: " + draft.PoolFloor,
			})
		}
	}
}

// scalersOf returns one scaler for each autoscaler of a resource.
func (c *checker) scalersOf(target draft.Resource) []scaler {
	var found []scaler
	for _, s := range c.scalers {
		if !s.target.Same(target) {
			continue
		}
		switch i := slices.IndexFunc(found, func(f scaler) bool { return f.autoscaler == s.autoscaler }); {
		case i < 0:
			found = append(found, s)
		case s.from != nil && found[i].from != nil && !strings.Contains(found[i].turnOff, s.turnOff):
			found[i].turnOff += " and " + s.turnOff
		}
	}
	return found
}

// twoScalers reports each resource that has two autoscalers, whether or not the plan holds the resource itself.
func (c *checker) twoScalers() {
	reported := map[string]bool{}
	check := func(r *terraform.Resource, target draft.Resource) {
		scalers := c.scalersOf(target)
		if len(scalers) < 2 {
			return
		}
		var names, choices []string
		for _, s := range scalers {
			names, choices = append(names, s.name), append(choices, s.turnOff)
		}
		problem := "more than one scaler sets its size: " + strings.Join(names, " and ")
		scalers[0].target.Market = "" // A fleet is reported once for both of its markets.
		if key := fmt.Sprint(problem, scalers[0].target); !reported[key] {
			reported[key] = true
			c.Findings = append(c.Findings, finding{Kind: twoScalers, Address: r.Address, Problem: problem, Fix: "Keep one: " + strings.Join(choices, "; or ") + "."})
		}
	}
	for _, s := range c.sizes {
		check(s.Owner, s.Target)
	}
	for _, s := range c.scalers {
		if s.from != nil {
			check(s.from, s.target)
		}
	}
}
