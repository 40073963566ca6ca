package field

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Kind is the shape of a value.
type Kind string

// The kinds. A KindMap has the user's own names as keys, and a KindObject has declared ones.
const (
	KindAny      Kind = "any"
	KindText     Kind = "text"
	KindInteger  Kind = "integer"
	KindNumber   Kind = "number"
	KindBoolean  Kind = "boolean"
	KindDuration Kind = "duration"
	KindList     Kind = "list"
	KindMap      Kind = "map"
	KindObject   Kind = "object"
)

// A Type describes the values that may be written at one place. Its texts are Markdown.
type Type struct {
	Kind Kind
	Doc  string
	// Example is YAML that loads.
	Example string
	// Min and Max bound a number, a duration in seconds, or the length of a list.
	Min, Max *Bound
	// Choices, if there are any, are the only texts allowed.
	Choices []string
	// Pattern, if set, is a regular expression that every valid text matches.
	Pattern string
	// AsMap, if set, describes a map that may be written in place of the text or the list.
	AsMap *Type
	// Elem describes the items of a list or a map.
	Elem *Type

	Keys         []Key
	Alternatives []Alternatives
	// An object with Variants also has the keys of one of them. The value of the key
	// Selector names it. Without a Selector, it is the one whose name is present as a key.
	Variants []Variant
	Selector string
	// Shared, if set, names a type that stands in several places, so that a schema can define it once.
	Shared string

	hint   string
	places [][]int
}

// A Bound is one end of a range.
type Bound struct {
	Value float64
	// Text is the value as a user would write it.
	Text      string
	Exclusive bool
}

// Phrase puts the word that fits before the bound.
func (b *Bound) Phrase(inclusive, exclusive string) string {
	switch {
	case !b.Exclusive:
		return inclusive + " " + b.Text
	case b.Value == 0:
		return exclusive + " zero"
	}
	return exclusive + " " + b.Text
}

// A Key is one key of an object.
type Key struct {
	Name string
	Type
	Required bool
	// Secret marks a value that must be kept out of logs and replies.
	Secret bool
	// Default is what an absent key is read as. Unset says in words what happens where that is no fixed value.
	Default, Unset string

	index   []int
	initial reflect.Value
}

// Alternatives are keys of which one must be present, and no more unless Several is set.
type Alternatives struct {
	Keys    []string
	Several bool

	label string
}

// A Variant is one form of an object.
type Variant struct {
	Name string
	Type

	noun  string
	index []int
}

// A Describer is a Decoder whose Go type does not show what may be written.
type Describer interface {
	DescribeField() Type
}

// Describe returns what Decode accepts for a T. The caller may change the result.
// It panics on a tag that makes no sense, as Decode does.
func Describe[T any]() Type { return describe(reflect.TypeFor[T]()) }

// Key returns the object's key of that name, which may be a variant's, or nil.
func (t *Type) Key(name string) *Key {
	if i := slices.IndexFunc(t.Keys, func(k Key) bool { return k.Name == name }); i >= 0 {
		return &t.Keys[i]
	}
	for i := range t.Variants {
		if key := t.Variants[i].Key(name); key != nil {
			return key
		}
	}
	return nil
}

// VariantNames returns the name of each variant.
func (t *Type) VariantNames() []string {
	var names []string
	for _, v := range t.Variants {
		names = append(names, v.Name)
	}
	return names
}

// AllKeys returns the keys of each variant, and then the object's own.
func (t *Type) AllKeys() []Key {
	var keys []Key
	for _, v := range t.Variants {
		// Of a key that several variants have, the last one's description stands.
		keys = append(slices.DeleteFunc(keys, func(k Key) bool { return v.Key(k.Name) != nil }), v.AllKeys()...)
	}
	return append(keys, t.Keys...)
}

var kinds = map[reflect.Kind]Kind{
	reflect.String: KindText, reflect.Int: KindInteger, reflect.Float64: KindNumber, reflect.Bool: KindBoolean,
	reflect.Slice: KindList, reflect.Struct: KindObject,
}

func describe(goType reflect.Type) Type {
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	switch example := reflect.New(goType).Interface().(type) {
	case Describer:
		return example.DescribeField()
	case *Value:
		return Type{Kind: KindAny}
	case *time.Duration:
		return Type{Kind: KindDuration}
	}
	t := Type{Kind: kinds[goType.Kind()]}
	switch t.Kind {
	case "":
		panic("field: cannot read a " + goType.String())
	case KindList:
		t.Elem = new(describe(goType.Elem()))
	case KindObject:
		t.addFields(goType, nil)
	}
	return t
}

// addFields adds the keys of a struct, which lies at the given index within t's own.
func (t *Type) addFields(goType reflect.Type, within []int) {
	t.Keys = slices.Grow(t.Keys, goType.NumField())
	for i := range goType.NumField() {
		f, index := goType.Field(i), append(slices.Clone(within), i)
		switch {
		case f.Type == reflect.TypeFor[Place]():
			t.places = append(t.places, index)
			if within == nil || t.Doc == "" {
				t.readTags(f.Tag)
			}
		case f.Tag.Get("key") != "":
			t.addKey(f, index)
		case f.Tag.Get("variant") != "":
			variant := describe(f.Type)
			t.Variants = append(t.Variants, Variant{variant.Keys[0].Name, variant, f.Tag.Get("variant"), index})
		case f.Anonymous:
			t.addFields(f.Type, index)
		default:
			panic("field: " + goType.String() + "." + f.Name + " has no key")
		}
	}
}

func (t *Type) addKey(f reflect.StructField, index []int) {
	options := strings.Split(f.Tag.Get("key"), ",")
	key := Key{Name: options[0], Type: describe(f.Type), Default: f.Tag.Get("default"), Unset: markdown(f.Tag.Get("unset")), index: index}
	for _, option := range options[1:] {
		switch option {
		case "required":
			key.Required = true
		case "secret":
			key.Secret = true
		default:
			panic("field: " + key.Name + " has the unknown option " + option)
		}
	}
	key.readTags(f.Tag)
	if key.Default != "" {
		key.initial = decodeDefault(&key, f.Type)
	}
	t.Keys = append(t.Keys, key)

	if label := f.Tag.Get("oneof") + f.Tag.Get("anyof"); label != "" {
		i := slices.IndexFunc(t.Alternatives, func(a Alternatives) bool { return a.label == label })
		if i < 0 {
			i, t.Alternatives = len(t.Alternatives), append(t.Alternatives, Alternatives{Several: f.Tag.Get("anyof") != "", label: label})
		}
		t.Alternatives[i].Keys = append(t.Alternatives[i].Keys, key.Name)
	}
}

func (t *Type) readTags(tag reflect.StructTag) {
	t.Doc, t.Example, t.hint = markdown(tag.Get("doc")), tag.Get("example"), tag.Get("hint")
	if choices := tag.Get("choices"); choices != "" {
		cmp.Or(t.Elem, t).Choices = strings.Split(choices, ",")
	}
	for name, end := range map[string]**Bound{"min": &t.Min, "above": &t.Min, "max": &t.Max, "below": &t.Max} {
		if text := tag.Get(name); text != "" {
			*end = &Bound{Value: t.measure(text), Text: text, Exclusive: name == "above" || name == "below"}
		}
	}
}

func (t *Type) measure(text string) float64 {
	x, err := strconv.ParseFloat(text, 64)
	if t.Kind == KindDuration {
		var d time.Duration
		d, err = ParseDuration(text)
		x = d.Seconds()
	}
	if err != nil {
		panic(fmt.Sprintf("field: a bound is wrong: %v", err))
	}
	return x
}

// markdown turns 'quoted words' into code, since a tag cannot hold a backtick.
// It runs for every key at a function's cold start, where a regular expression would be slow.
func markdown(text string) string {
	out, inCode := []byte(text), false
	for i, c := range out {
		if c == '\'' && (inCode || i == 0 || strings.Contains(" ([", text[i-1:i])) {
			out[i], inCode = '`', !inCode
		}
	}
	return string(out)
}

var link = regexp.MustCompile(`\[([^\]]*)\]\([^)]*\)`)

// WithoutLinks leaves only the text of each link to the manual, which would lead nowhere from an editor or a registry.
func WithoutLinks(doc string) string { return link.ReplaceAllString(doc, "$1") }
