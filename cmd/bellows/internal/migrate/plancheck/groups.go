package plancheck

import (
	"fmt"
	"maps"
	"slices"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/migrate/terraform"
	"github.com/bellows-autoscaler/bellows/internal/attribute"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
)

// readGroupResources adds a scaler for each bellows_group that is not in shadow mode.
func (c *checker) readGroupResources(providers []cloud.Provider) error {
	resources := c.doc.Managed(attribute.ResourceType)
	if len(resources) == 0 {
		return nil
	}
	group, checked := attribute.Group(providers...), map[string]bool{}
	for _, r := range resources {
		file, err := field.Parse(r.Address, group.Write(r.Attributes()).JSON())
		if err != nil {
			return err
		}
		c.Policies = append(c.Policies, r.Address)
		c.readGroup(file.Documents()[0], r.Address, `set mode = "shadow" on `+r.Address)
		if !checked[block(r)] {
			checked[block(r)] = true
			c.droppedAttributes(r, group)
		}
	}
	return nil
}

// droppedAttributes finds the misspelt names within an object. Terraform drops them before the provider sees the object.
func (c *checker) droppedAttributes(r *terraform.Resource, group *attribute.Attribute) {
	group.Objects(c.doc.Constants(r), func(object *attribute.Attribute, at attribute.Path, values attribute.Values) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if len(at) > 0 && object.Find(name) == nil {
				c.Findings = append(c.Findings, finding{
					Kind: attributeDropped, Address: r.Address,
					Problem: fmt.Sprintf("%s has no attribute %q, so Terraform drops it without a word", at, name),
					Fix:     "Correct it in " + block(r) + ": " + field.Suggest(name, object.Names()),
				})
			}
		}
	})
}
