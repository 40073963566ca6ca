package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/bellows-autoscaler/bellows/internal/field"
)

// A schema is a JSON Schema of draft 7, which is what editors know best.
type schema map[string]any

const quotedNumber = `^\s*[-+]?[0-9_.]+([eE][-+]?[0-9]+)?\s*$`

// scalars holds the ways in which the loader lets each kind be written. A pattern binds only text.
var scalars = map[field.Kind]schema{
	field.KindText:    {"type": []string{"string", "number", "boolean", "null"}},
	field.KindInteger: {"type": []string{"integer", "string", "null"}, "pattern": quotedNumber},
	field.KindNumber:  {"type": []string{"number", "string", "null"}, "pattern": quotedNumber},
	field.KindBoolean: {"type": []string{"boolean", "string", "null"}, "pattern": inAnyCase("true", "false", "yes", "no", "on", "off")},
	field.KindDuration: {
		"type": []string{"string", "number", "null"}, "minimum": 0,
		"pattern": `^ *(\+?[0-9.]+([eE][-+]?[0-9]+)? *|([0-9.]+ *(d|h|m|s|ms|us|µs|ns) *)+)$`,
	},
}

var null = schema{"type": "null"}

func writeSchema(policy field.Type) ([]byte, error) {
	s, definitions := schemaOf(policy), schema{}
	for kind, scalar := range scalars {
		definitions[string(kind)] = scalar
	}
	defineShared(policy, definitions)
	s["$schema"], s["title"], s["definitions"] = "http://json-schema.org/draft-07/schema#", "Bellows policy", definitions
	s["$comment"] = "Written by go generate from the declarations of the keys. Do not edit."
	s["description"] = "A Bellows policy file. An optional key set to null is absent. `bellows check` also applies the rules that span several keys."
	s["type"], s["patternProperties"] = "object", schema{"^x-": schema{"description": "Yours, to hold YAML anchors."}}
	return indentedJSON(s)
}

// defineShared adds the schema of each shared type within t.
func defineShared(t field.Type, definitions schema) {
	if name := t.Shared; name != "" {
		t.Shared, t.Doc = "", ""
		definitions[name] = schemaOf(t)
	}
	for _, key := range t.AllKeys() {
		defineShared(key.Type, definitions)
	}
	for _, within := range []*field.Type{t.Elem, t.AsMap} {
		if within != nil {
			defineShared(*within, definitions)
		}
	}
}

func indentedJSON(content any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(content)
	return out.Bytes(), err
}

// schemaOf also accepts null, which is the same as leaving a key out.
func schemaOf(t field.Type) schema {
	s := schema{}
	switch {
	case t.Shared != "":
		s = schema{"anyOf": []schema{{"$ref": "#/definitions/" + t.Shared}, null}}
	case t.AsMap != nil:
		otherwise := t
		otherwise.AsMap, otherwise.Doc = nil, ""
		s = schema{"if": schema{"type": "object"}, "then": schemaOf(*t.AsMap), "else": schemaOf(otherwise)}
	case t.Selector != "":
		s = selectedSchema(t)
	case t.Kind == field.KindObject:
		s = objectSchema(t)
	case t.Kind == field.KindMap:
		s = schema{"type": []string{"object", "null"}, "additionalProperties": schemaOf(*t.Elem)}
	case t.Kind == field.KindList:
		items := schemaOf(*t.Elem)
		items["not"] = null
		s = schema{"type": []string{"array", "null"}, "items": items}
		s.bound(t.Min, "minItems", "")
		s.bound(t.Max, "maxItems", "")
	case t.Kind != field.KindAny:
		s = scalarSchema(t)
	}
	if t.Doc != "" {
		s["description"] = field.WithoutLinks(t.Doc)
	}
	return s
}

func scalarSchema(t field.Type) schema {
	s := schema{"allOf": []schema{{"$ref": "#/definitions/" + t.Kind}}}
	switch {
	case t.Choices != nil:
		// An editor completes from the enum.
		return schema{"anyOf": []schema{{"enum": t.Choices}, null, {"type": "string", "pattern": inAnyCase(t.Choices...)}}}
	case t.Pattern != "" && t.Max == nil:
		s = schema{"type": []string{"string", "null"}, "pattern": t.Pattern}
	case t.Pattern != "":
		s = schema{"type": []string{"string", "number", "null"}, "pattern": t.Pattern}
	}
	s.bound(t.Min, "minimum", "exclusiveMinimum")
	s.bound(t.Max, "maximum", "exclusiveMaximum")
	return s
}

func (s schema) bound(b *field.Bound, inclusive, exclusive string) {
	switch {
	case b == nil:
	case b.Exclusive:
		s[exclusive] = b.Value
	default:
		s[inclusive] = b.Value
	}
}

func objectSchema(t field.Type) schema {
	properties := schema{}
	for _, key := range t.AllKeys() {
		s := schemaOf(key.Type)
		if key.Default != "" {
			s["default"] = key.Default
			if key.Kind != field.KindText && json.Valid([]byte(key.Default)) {
				s["default"] = json.RawMessage(key.Default)
			}
		}
		properties[key.Name] = s
	}
	s := schema{"type": []string{"object", "null"}, "properties": properties, "additionalProperties": false}
	if constraints := constraintsOf(t); constraints != nil {
		s["if"], s["then"] = schema{"type": "object"}, schema{"allOf": constraints}
	}
	return s
}

// constraintsOf says which of an object's keys must be present, and which may not stand together.
func constraintsOf(t field.Type) []schema {
	var constraints, variants []schema
	for _, key := range t.Keys {
		if key.Required {
			constraints = append(constraints, present(key.Name))
		}
	}
	for _, a := range t.Alternatives {
		var each []schema
		for _, name := range a.Keys {
			each = append(each, present(name))
		}
		keyword := "oneOf"
		if a.Several {
			keyword = "anyOf"
		}
		constraints = append(constraints, schema{keyword: each})
	}
	for _, v := range t.Variants {
		absent := schema{}
		for _, key := range (&field.Type{Variants: t.Variants}).AllKeys() {
			if v.Key(key.Name) == nil {
				absent[key.Name] = null
			}
		}
		variants = append(variants, schema{"allOf": constraintsOf(v.Type), "properties": absent})
	}
	if variants != nil {
		constraints = append(constraints, schema{"anyOf": variants})
	}
	return constraints
}

func present(key string) schema {
	return schema{"required": []string{key}, "properties": schema{key: schema{"not": null}}}
}

// selectedSchema is for an object in which the value of one key says which others there are.
func selectedSchema(t field.Type) schema {
	key := t.Key(t.Selector)
	var cases []schema
	for _, v := range t.Variants {
		v.Keys = slices.Concat(t.Keys, v.Keys)
		chosen := schema{"required": []string{t.Selector}, "properties": schema{t.Selector: schema{"const": v.Name}}}
		if v.Name == key.Default {
			chosen = schema{"properties": schema{t.Selector: schema{"enum": []any{v.Name, nil}}}}
		}
		cases = append(cases, schema{"if": chosen, "then": schemaOf(v.Type)})
	}
	selector := schemaOf(field.Type{Kind: field.KindAny, Doc: key.Doc})
	s := schema{"type": []string{"object", "null"}, "properties": schema{t.Selector: selector}, "allOf": cases}
	if key.Default == "" {
		selector["enum"], s["type"], s["required"] = t.VariantNames(), "object", []string{t.Selector}
	} else {
		selector["anyOf"] = []schema{{"enum": t.VariantNames()}, null}
	}
	return s
}

// inAnyCase returns a pattern for these words. The schema's patterns have no flag for that.
func inAnyCase(words ...string) string {
	var pattern strings.Builder
	for _, r := range strings.Join(words, "|") {
		if unicode.IsLetter(r) {
			fmt.Fprintf(&pattern, "[%c%c]", unicode.ToLower(r), unicode.ToUpper(r))
		} else {
			pattern.WriteRune(r)
		}
	}
	return "^(" + pattern.String() + ")$"
}
