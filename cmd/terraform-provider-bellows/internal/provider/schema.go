package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/bellows-autoscaler/bellows/internal/attribute"
	"github.com/bellows-autoscaler/bellows/internal/field"
)

// A source says who gives attributes their values.
type source bool

const (
	configured source = false
	computed   source = true
)

func schemaOf(attributes []attribute.Attribute, from source) map[string]schema.Attribute {
	all := map[string]schema.Attribute{}
	for _, a := range attributes {
		all[a.Name] = attributeOf(a, from)
	}
	return all
}

func attributeOf(a attribute.Attribute, from source) schema.Attribute {
	doc := field.WithoutLinks(a.Doc)
	required, optional, isComputed := a.Required, !a.Required && from == configured, from == computed
	if a.Elem != nil && a.Elem.Kind == field.KindObject {
		item := schema.NestedAttributeObject{Attributes: schemaOf(a.Elem.Attributes, from)}
		if a.Kind == field.KindList {
			return schema.ListNestedAttribute{NestedObject: item, MarkdownDescription: doc, Required: required, Optional: optional, Computed: isComputed, Sensitive: a.Secret}
		}
		return schema.MapNestedAttribute{NestedObject: item, MarkdownDescription: doc, Required: required, Optional: optional, Computed: isComputed, Sensitive: a.Secret}
	}
	switch a.Kind {
	case field.KindObject:
		return schema.SingleNestedAttribute{Attributes: schemaOf(a.Attributes, from), MarkdownDescription: doc, Required: required, Optional: optional, Computed: isComputed, Sensitive: a.Secret}
	case field.KindList:
		return schema.ListAttribute{ElementType: typeOf(*a.Elem), MarkdownDescription: doc, Required: required, Optional: optional, Computed: isComputed, Sensitive: a.Secret}
	case field.KindMap:
		return schema.MapAttribute{ElementType: typeOf(*a.Elem), MarkdownDescription: doc, Required: required, Optional: optional, Computed: isComputed, Sensitive: a.Secret}
	case field.KindInteger:
		return schema.Int64Attribute{MarkdownDescription: doc, Required: required, Optional: optional, Computed: isComputed, Sensitive: a.Secret}
	case field.KindNumber:
		return schema.NumberAttribute{MarkdownDescription: doc, Required: required, Optional: optional, Computed: isComputed, Sensitive: a.Secret}
	case field.KindBoolean:
		return schema.BoolAttribute{MarkdownDescription: doc, Required: required, Optional: optional, Computed: isComputed, Sensitive: a.Secret}
	}
	return schema.StringAttribute{MarkdownDescription: doc, Required: required, Optional: optional, Computed: isComputed, Sensitive: a.Secret, WriteOnly: a.WriteOnly}
}

func typeOf(a attribute.Attribute) attr.Type { return attributeOf(a, configured).GetType() }
