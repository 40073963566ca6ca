package field

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Map is a map in a File, with its merge keys applied. It notes which keys
// are asked for: File.Err reports the others as unknown.
type Map struct {
	// Value is the map itself, for faults that concern several of its keys.
	Value
	pairs []pair
	// positions count from 1, and are kept only for a large map.
	positions map[string]int
	asked     []string
	read      int
	skipped   bool
}

type pair struct {
	name       string
	key, value *yaml.Node
	read       bool
}

// Map opens the value as a map, which is empty if the value is absent. Open each value only once.
func (v Value) Map() *Map {
	m := &Map{Value: v}
	switch {
	case v.IsMap():
		m.pairs = flatten(v.node, func(at *yaml.Node, message string) {
			v.file.report(at, v.path, message)
		})
		v.file.open(m)
	case v.Present():
		v.Faultf("must be a map of keys and values")
	}
	return m
}

// open keeps m for Err, and lets go of the latest maps that have nothing to report, which are most of a large file's.
func (f *File) open(m *Map) {
	for len(f.maps) > 0 && f.maps[len(f.maps)-1].done() {
		f.maps = f.maps[:len(f.maps)-1]
	}
	f.maps = append(f.maps, m)
}

// flatten returns a map's own pairs, and then those that it merges in and does not override.
func flatten(n *yaml.Node, report func(at *yaml.Node, message string)) []pair {
	pairs := make([]pair, 0, len(n.Content)/2)
	var merged []*yaml.Node
	lines := make(map[string]int, len(n.Content)/2)
	for kv := range slices.Chunk(n.Content, 2) {
		key, value := resolve(kv[0]), resolve(kv[1])
		switch line, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			report(kv[0], "a key must be text")
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, kv[1])
		case repeated:
			report(kv[0], fmt.Sprintf("repeated key %s, first on line %d; keep one", quote(key.Value), line))
		default:
			lines[key.Value] = kv[0].Line
			pairs = append(pairs, pair{name: key.Value, key: kv[0], value: value})
		}
	}
	for _, source := range merged {
		if resolve(source).Kind != yaml.MappingNode {
			report(source, `"<<" merges a map, or a list of maps`)
			continue
		}
		for _, p := range flatten(resolve(source), report) {
			if _, overridden := lines[p.name]; !overridden {
				lines[p.name] = p.key.Line
				pairs = append(pairs, p)
			}
		}
	}
	return pairs
}

func (m *Map) child(p pair) Value {
	v := Value{file: m.file, node: p.value, at: p.key, path: &path{parent: m.path, key: p.name}}
	if v.node != nil && isNull(v.node) {
		v.node = nil
	}
	return v
}

// Get returns the value of an optional key.
func (m *Map) Get(key string) Value {
	switch i := m.index(key); {
	case m.read == len(m.pairs):
		m.asked = nil // No key is left that could need a suggestion.
	case i >= 0 && !m.pairs[i].read:
		m.pairs[i].read, m.read, m.asked = true, m.read+1, append(m.asked, key)
	case i < 0 && !slices.Contains(m.asked, key):
		m.asked = append(m.asked, key)
	}
	return m.find(key)
}

func (m *Map) find(key string) Value {
	if i := m.index(key); i >= 0 {
		return m.child(m.pairs[i])
	}
	return m.child(pair{name: key, key: m.at})
}

// index returns the position of a key among the pairs, or -1.
func (m *Map) index(key string) int {
	const few = 32
	if len(m.pairs) <= few {
		return slices.IndexFunc(m.pairs, func(p pair) bool { return p.name == key })
	}
	if m.positions == nil {
		m.positions = make(map[string]int, len(m.pairs))
		for i, p := range m.pairs {
			m.positions[p.name] = i + 1
		}
	}
	return m.positions[key] - 1
}

// Require is Get for a key that must be present, if the map itself is.
func (m *Map) Require(key string) Value {
	v := m.Get(key)
	switch {
	case v.Present():
	case m.IsMap():
		v.Faultf("is required; add it")
	default:
		v.markFaulted() // The map's own fault covers it.
	}
	return v
}

// All yields every key and value in the file's order, for a map whose keys are
// the user's own. Keys that are set to null are left out.
func (m *Map) All() iter.Seq2[string, Value] {
	m.SkipRest()
	return func(yield func(string, Value) bool) {
		for _, p := range m.pairs {
			if v := m.child(p); m.file.full() || v.Present() && !yield(p.name, v) {
				return
			}
		}
	}
}

// Keys returns every key, null or not, and marks none as read.
func (m *Map) Keys() []string {
	keys := make([]string, len(m.pairs))
	for i, p := range m.pairs {
		keys[i] = p.name
	}
	return keys
}

// SkipRest stops unread keys from being reported, for a map whose kind is already at fault.
func (m *Map) SkipRest() { m.skipped = true }

func (m *Map) done() bool { return m.skipped || m.read == len(m.pairs) }

// reportUnread reports the keys that nobody asked for.
func (m *Map) reportUnread() {
	if m.done() {
		return
	}
	for _, p := range m.pairs {
		// Keys that start with "x-" are the user's, to hold anchors.
		if p.read || m.file.full() || m.path == nil && strings.HasPrefix(p.name, "x-") {
			continue
		}
		message := fmt.Sprintf("unknown key %s; %s", quote(p.name), Suggest(p.name, m.asked))
		m.file.report(p.key, m.path, message)
	}
}
