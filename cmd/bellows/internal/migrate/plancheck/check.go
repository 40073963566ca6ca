// Package plancheck finds where a Terraform plan and an autoscaler would both set a size.
package plancheck

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/migrate/terraform"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
)

// A kind is a sort of finding.
type kind string

const (
	sizeReset        kind = "size-reset"
	poolReplaced     kind = "pool-replaced"
	twoScalers       kind = "two-scalers"
	noScaler         kind = "no-scaler"
	membersOwned     kind = "members-owned"
	attributeDropped kind = "attribute-dropped"
)

// A finding is one conflict, and how to end it.
type finding struct {
	Kind    kind   `json:"kind"`
	Address string `json:"address"`
	Problem string `json:"problem"`
	// Fix is a sentence, and Lines is the configuration that it speaks of, if any.
	Fix   string   `json:"mend"`
	Lines []string `json:"lines,omitempty"`
}

// A Report is the result of checking one plan.
type Report struct {
	Findings []finding `json:"findings"`
	// Policies says where Bellows' groups were read from: a file, or a resource in the plan.
	Policies []string `json:"policies"`
}

type checker struct {
	Report
	doc     *terraform.Document
	sizes   []terraform.Size
	scalers []scaler
	// shadows are Bellows' groups that would be scalers, but for their mode.
	shadows []scaler
}

// Check examines a plan. It knows Bellows' groups from the policy file at
// policyPath, which may be empty, and from Bellows' own modules and resources in the plan.
func Check(doc *terraform.Document, policyPath string, providers []cloud.Provider) (Report, error) {
	c := &checker{doc: doc, sizes: doc.Sizes(), Report: Report{Findings: []finding{}, Policies: []string{}}}
	if err := cmp.Or(c.readPolicies(policyPath), c.readGroupResources(providers)); err != nil {
		return Report{}, err
	}
	c.findScalers()
	c.replacedPools()
	c.sizeResets()
	c.scheduledResets("aws_appautoscaling_target", "resource_id", "aws_appautoscaling_scheduled_action", "resource_id", "min_capacity", "max_capacity")
	c.scheduledResets("aws_autoscaling_group", "name", "aws_autoscaling_schedule", "autoscaling_group_name", "min_size", "max_size")
	c.floorResets()
	c.twoScalers()
	if err := c.lostScalers(providers); err != nil {
		return Report{}, err
	}
	c.memberLists()
	slices.SortStableFunc(c.Findings, func(a, b finding) int { return cmp.Compare(a.Address, b.Address) })
	return c.Report, nil
}

// WriteText prints the report for a person.
func (r Report) WriteText(w io.Writer) error {
	var b strings.Builder
	for _, f := range r.Findings {
		fmt.Fprintf(&b, "%s: %s\n  %s\n", view.Plain(f.Address), view.Plain(f.Problem), view.Plain(f.Fix))
		for _, line := range f.Lines {
			fmt.Fprintf(&b, "    %s\n", view.Plain(line))
		}
		b.WriteString("\n")
	}
	fmt.Fprintf(&b, "%s (Bellows policy: %s)\n", view.Plural(len(r.Findings), "finding"), view.Plain(cmp.Or(strings.Join(r.Policies, ", "), "none")))
	_, err := io.WriteString(w, b.String())
	return err
}

// ignore returns a finding whose fix is ignore_changes.
func ignore(k kind, r *terraform.Resource, problem string, paths ...string) finding {
	return finding{
		Kind: k, Address: r.Address, Problem: problem,
		Fix:   "Add to " + block(r) + ":",
		Lines: []string{"lifecycle {", "  ignore_changes = [" + hclPath(strings.Join(paths, ", ")) + "]", "}"},
	}
}

// block names the place in the configuration that declares r.
func block(r *terraform.Resource) string {
	text := fmt.Sprintf("resource %q %q", r.Type, r.Name)
	if r.Module != "" {
		text += " in " + r.Module
	}
	return text
}

var position = regexp.MustCompile(`\.(\d+)`)

// hclPath writes node_pool.0.node_count as node_pool[0].node_count.
func hclPath(path string) string { return position.ReplaceAllString(path, "[$1]") }

// parent returns the path of the block that holds an attribute, which is "" at the top.
func parent(path string) string { return path[:max(strings.LastIndex(path, "."), 0)] }
