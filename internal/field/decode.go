package field

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// Decode reads v into a T, and reports each fault to v's file. A value that is absent or at fault leaves its default.
//
// A T is a string that is not blank, an int, a float64, a bool, a time.Duration, a slice, a Decoder,
// a Value to be read later, or a struct of keys. A pointer to one of these is nil if the value is absent.
// A struct takes in the keys of the structs that it embeds, and declares its own with tags:
//
//	key       the name, and then ",required" or ",secret"
//	doc       whole sentences for the manual, with 'code' in single quotes
//	default   what an absent key is read as
//	unset     for the manual, what an absent key means where that is no fixed value
//	min, max  the range of a number, a duration or a list's length; above and below leave out the bound itself
//	hint      what to do about a value outside that range
//	choices   the texts allowed, or the items of a list, in any letter case, with commas between them
//	oneof     a label for keys of which exactly one must be present; anyof allows several
//	variant   in place of key: a noun for a pointer to a struct, whose keys exclude those that only other variants have
//
// The tags oneof, anyof and variant are checked last, so the caller may report their faults in better words.
func Decode[T any](v Value) T {
	var out T
	decode(v, described[T](), reflect.ValueOf(&out).Elem())
	return out
}

// DecodeKeys is Decode for a struct that has only some of m's keys.
func DecodeKeys[T any](m *Map) T {
	var out T
	decodeKeys(m, described[T](), reflect.ValueOf(&out).Elem())
	return out
}

// A Decoder is a type that reads itself. It is called only for a value that is present.
type Decoder interface {
	DecodeField(v Value)
}

// descriptions holds a *Type for each reflect.Type that has been decoded.
var descriptions sync.Map

func described[T any]() *Type {
	t, ok := descriptions.Load(reflect.TypeFor[T]())
	if !ok {
		t, _ = descriptions.LoadOrStore(reflect.TypeFor[T](), new(Describe[T]()))
	}
	return t.(*Type)
}

func decodeDefault(key *Key, goType reflect.Type) reflect.Value {
	file, node := &File{}, &yaml.Node{Kind: yaml.ScalarNode, Value: key.Default}
	out := reflect.New(goType).Elem()
	decode(Value{file: file, node: node, at: node, path: &path{key: key.Name}}, &key.Type, out)
	if err := file.Err(); err != nil {
		panic("field: a default is wrong" + err.Error())
	}
	return out
}

// decode finds methods by type assertion alone. Calling one through reflect would make the linker keep every method of every SDK.
func decode(v Value, t *Type, out reflect.Value) {
	if out.Kind() == reflect.Pointer {
		if !v.Present() {
			return
		}
		out.Set(reflect.New(out.Type().Elem()))
		out = out.Elem()
	}
	switch target := out.Addr().Interface().(type) {
	case *Value:
		*target = v
	case Decoder:
		if v.Present() {
			target.DecodeField(v)
		}
	default:
		if t.Kind == KindObject {
			decodeKeys(v.Map(), t, out)
		} else if v.Present() {
			decodePlain(v, t, out)
		}
	}
}

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func decodePlain(v Value, t *Type, out reflect.Value) {
	switch t.Kind {
	case KindText:
		if t.Choices == nil {
			out.SetString(v.Name())
		} else {
			out.SetString(Choice(v, out.String(), t.Choices...))
		}
	case KindBoolean:
		text, _ := v.scalar("true or false")
		if b, ok := booleans[strings.ToLower(text)]; ok {
			out.SetBool(b)
		} else {
			v.Faultf("%s must be true or false", quote(text))
		}
	case KindInteger:
		if t.inRange(v, v.finite(), v.node.Value+" must be") {
			out.SetInt(int64(v.Int(int(out.Int()), math.MinInt32, math.MaxInt32)))
		}
	case KindNumber:
		if x := v.finite(); t.inRange(v, x, "must be") {
			out.SetFloat(x)
		}
	case KindDuration:
		text, _ := v.scalar("a duration")
		if d, err := ParseDuration(text); err != nil {
			v.Faultf("%v", err)
		} else if t.inRange(v, d.Seconds(), "must be") {
			out.SetInt(int64(d))
		}
	case KindList:
		items := v.List()
		if v.IsList() && !t.inRange(v, float64(len(v.node.Content)), "the number of items must be") {
			return
		}
		out.Grow(len(items))
		out.SetLen(len(items))
		for i, item := range items {
			decode(item, t.Elem, out.Index(i))
		}
	}
}

// inRange reports a fault if x, which was read from v, is outside t's range. It returns whether v is free of faults.
func (t *Type) inRange(v Value, x float64, subject string) bool {
	var limit string
	switch {
	case t.Min != nil && (x < t.Min.Value || x == t.Min.Value && t.Min.Exclusive):
		limit = t.Min.Phrase("at least", "above")
	case t.Max != nil && (x > t.Max.Value || x == t.Max.Value && t.Max.Exclusive):
		limit = t.Max.Phrase("at most", "below")
	default:
		return !v.Faulted()
	}
	v.Faultf("%s %s", subject, strings.TrimSuffix(limit+"; "+t.hint, "; "))
	return false
}

// A Place is embedded in a struct of keys, so that checks that span several can point at one.
// Its tags doc and example describe the struct as a whole.
type Place struct{ m *Map }

// At returns the value of a key of the same map, which may be absent.
func (p Place) At(key string) Value { return p.m.find(key) }

// Has reports whether the key is present.
func (p Place) Has(key string) bool { return p.At(key).Present() }

// Faultf reports a fault of the whole map.
func (p Place) Faultf(format string, args ...any) { p.m.Faultf(format, args...) }

// Warnf warns of the whole map.
func (p Place) Warnf(format string, args ...any) { p.m.Warnf(format, args...) }

func decodeKeys(m *Map, t *Type, out reflect.Value) {
	for _, index := range t.places {
		*out.FieldByIndex(index).Addr().Interface().(*Place) = Place{m}
	}
	for i := range t.Keys {
		key, read := &t.Keys[i], m.Get
		if key.Required {
			read = m.Require
		}
		target := out.FieldByIndex(key.index)
		if key.Default != "" {
			target.Set(key.initial)
		}
		decode(read(key.Name), &key.Type, target)
	}
	for _, a := range t.Alternatives {
		a.check(m)
	}
	if t.Variants != nil {
		decodeVariant(m, t, out)
	}
}

// decodeVariant fills the first variant whose name is present as a key, or else the last that has any key.
func decodeVariant(m *Map, t *Type, out reflect.Value) {
	variants, names := t.Variants, t.VariantNames()
	chosen, present := -1, make([][]string, len(variants))
	for i, variant := range variants {
		for _, key := range variant.Keys {
			if m.Get(key.Name).Present() {
				present[i] = append(present[i], key.Name)
			}
		}
		if present[i] != nil && (chosen < 0 || present[chosen][0] != names[chosen]) {
			chosen = i
		}
	}
	if chosen < 0 {
		Alternatives{Keys: names}.check(m)
		return
	}
	target := out.FieldByIndex(variants[chosen].index)
	target.Set(reflect.New(target.Type().Elem()))
	decodeKeys(m, &variants[chosen].Type, target.Elem())
	for i, keys := range present {
		for _, key := range keys {
			if i != chosen && variants[chosen].Key(key) == nil {
				m.checkLast(func() {
					m.find(key).Faultf("%q belongs to %s, but %q makes this %s; remove one", key, variants[i].noun, present[chosen][0], variants[chosen].noun)
				})
			}
		}
	}
}

func (a Alternatives) check(m *Map) {
	absent := func(key string) bool { return !m.find(key).Present() }
	count := len(slices.DeleteFunc(slices.Clone(a.Keys), absent))
	if count == 1 || count > 1 && a.Several || !m.IsMap() {
		return
	}
	m.checkLast(func() {
		if !slices.ContainsFunc(a.Keys, func(key string) bool { return m.find(key).Faulted() }) {
			m.Faultf("needs either %s", strings.Join(a.Keys, " or "))
		}
	})
}

func (m *Map) checkLast(check func()) { m.file.lastChecks = append(m.file.lastChecks, check) }
