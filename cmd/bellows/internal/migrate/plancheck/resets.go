package plancheck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/migrate/terraform"
)

// move returns the values between which the plan moves a number. Terraform sends an absent one as 0.
func move(r *terraform.Resource, path string) (from, to int, moves bool) {
	if r.Change == nil || r.Get(path).Unknown() {
		return 0, 0, false
	}
	from, to = r.Change.Before.Get(path).Int(0), r.Get(path).Int(0)
	return from, to, from != to && r.Change.Before.Get(parent(path)).Present() && r.Get(parent(path)).Present()
}

// drifted reports whether a number has changed in the cloud since Terraform recorded it.
func drifted(c *terraform.Change, path string) bool {
	return c.Recorded.Present() && c.Recorded.Get(path).Int(0) != c.Before.Get(path).Int(0)
}

func reset(path string, from, to int) string {
	return fmt.Sprintf("the apply resets %s from %d to %d", hclPath(path), from, to)
}

// sizeResets finds the sizes that a scaler has set and the plan would set back.
func (c *checker) sizeResets() {
	for _, s := range c.sizes {
		from, to, moves := move(s.Owner, s.Path)
		if !moves || slices.ContainsFunc(c.Findings, func(f finding) bool { return f.Kind == poolReplaced && f.Address == s.Owner.Address }) {
			continue
		}
		problem := reset(s.Path, from, to)
		switch scalers := c.scalersOf(s.Target); {
		case len(scalers) > 0:
			problem += ", and " + scalers[0].name + " manages that size"
		case drifted(s.Owner.Change, s.Path):
			// A size that changed outside Terraform is the sign of a scaler that neither the plan nor a policy shows.
			problem += ", undoing a resize made outside Terraform"
		default:
			continue
		}
		f := ignore(sizeReset, s.Owner, problem, s.Path)
		if s.Owner.Change.Replace {
			f.Fix = "It is being replaced, which ignore_changes does not affect. For this apply, set in " + block(s.Owner) + ":"
			f.Lines = []string{fmt.Sprintf("%s = %d", s.Path[strings.LastIndex(s.Path, ".")+1:], from)}
		}
		c.Findings = append(c.Findings, f)
	}
}

// scheduledResets finds the bounds that a scheduled action has moved. The action's
// attribute actionKey holds the value of key in the resource that has the bounds.
func (c *checker) scheduledResets(resourceType, key, actionType, actionKey string, bounds ...string) {
	actions := c.doc.Managed(actionType)
	for _, r := range c.doc.Managed(resourceType) {
		i := slices.IndexFunc(actions, func(a *terraform.Resource) bool { return a.Get(actionKey).Text() == r.Get(key).Text() })
		for _, path := range bounds {
			// A bound that has not drifted is being edited on purpose.
			if from, to, moves := move(r, path); moves && i >= 0 && drifted(r.Change, path) {
				c.Findings = append(c.Findings, ignore(sizeReset, r, reset(path, from, to)+", and "+actions[i].Address+" manages that bound", bounds...))
				break
			}
		}
	}
}

// floorResets finds the bounds of GKE's autoscaler that one of Bellows' groups manages.
func (c *checker) floorResets() {
	for _, p := range c.doc.Pools() {
		i := slices.IndexFunc(c.scalers, func(s scaler) bool { return s.from == nil && s.autoscaler == gke && s.target.Same(p.Target) })
		if i < 0 || p.Owner.Change == nil {
			continue
		}
		limits := terraform.Join(p.Path, "autoscaling")
		for _, path := range []string{limits + ".total_min_node_count", limits + ".total_max_node_count"} {
			if from, to := p.Owner.Change.Before.Get(path).Int(0), p.Owner.Get(path).Int(0); from != to && !p.Owner.Get(path).Unknown() {
				c.Findings = append(c.Findings, ignore(sizeReset, p.Owner, reset(path, from, to)+", and "+c.scalers[i].name+" manages that bound", limits))
				break
			}
		}
	}
}

// replacedPools finds GKE pools that the plan would destroy. A resize changes
// initial_node_count, and Terraform can restore that only by making a new pool.
func (c *checker) replacedPools() {
	for _, r := range c.doc.Managed("google_container_node_pool", "google_container_cluster") {
		if r.Change == nil || !r.Change.Replace {
			continue
		}
		paths := r.Change.ReplacePaths
		if paths == nil {
			paths = []string{"initial_node_count"}
			for i := range r.Get("node_pool").List() {
				paths = append(paths, fmt.Sprintf("node_pool.%d.initial_node_count", i))
			}
		}
		var moved, ignored []string
		for _, path := range paths {
			if from, to, moves := move(r, path); moves && path == terraform.Join(parent(path), "initial_node_count") {
				moved, ignored = append(moved, fmt.Sprintf("%s goes from %d to %d", hclPath(path), from, to)), append(ignored, path)
				if r.Type == "google_container_node_pool" || parent(path) != "" {
					ignored = append(ignored, terraform.Join(parent(path), "node_count"))
				}
			}
		}
		if len(moved) > 0 {
			what := strings.ReplaceAll(strings.TrimPrefix(r.Type, "google_container_"), "_", " ")
			problem := fmt.Sprintf("the apply destroys this %s and makes a new one, because %s", what, strings.Join(moved, " and "))
			c.Findings = append(c.Findings, ignore(poolReplaced, r, problem, ignored...))
		}
	}
}

// memberLists finds openstack_lb_members_v2, which owns a pool's whole list and deletes every member that it lacks.
func (c *checker) memberLists() {
	const poolType = "openstack_lb_pool_v2"
	for _, r := range c.doc.Managed("openstack_lb_members_v2") {
		id := r.Get("pool_id").Text()
		pools := slices.DeleteFunc(c.doc.All(poolType), func(p *terraform.Resource) bool { return p.Get("id").Text() != id })
		if id == "" {
			pools = c.doc.Referenced(r, "pool_id", poolType)
		}
		names := []string{id}
		for _, p := range pools {
			names = append(names, p.Get("name").Text())
		}

		var problem string
		if i := slices.IndexFunc(c.scalers, func(s scaler) bool { return s.pool != "" && slices.Contains(names, s.pool) }); i >= 0 {
			problem = fmt.Sprintf("it owns all members of pool %q, so an apply deletes those that %s adds", c.scalers[i].pool, c.scalers[i].name)
		} else if n := unmanagedDeleted(r); n > 0 {
			problem = fmt.Sprintf("it owns all members of its pool, and the apply deletes %d added outside Terraform", n)
		} else {
			continue
		}
		c.Findings = append(c.Findings, finding{
			Kind: membersOwned, Address: r.Address, Problem: problem,
			Fix:   "Declare each fixed member as an openstack_lb_member_v2. Destroying this resource would empty the pool, so put in its place:",
			Lines: []string{"removed {", "  from = " + r.Type + "." + r.Name, "  lifecycle {", "    destroy = false", "  }", "}"},
		})
	}
}

// unmanagedDeleted counts the members that were added outside Terraform and that the plan deletes.
func unmanagedDeleted(r *terraform.Resource) (n int) {
	if r.Change == nil || !r.Change.Recorded.Present() {
		return 0
	}
	known := map[string]bool{}
	for _, m := range slices.Concat(r.Change.Recorded.Get("member").List(), r.Get("member").List()) {
		known[m.Get("address").Text()] = true
	}
	for _, m := range r.Change.Before.Get("member").List() {
		if !known[m.Get("address").Text()] {
			n++
		}
	}
	return n
}
