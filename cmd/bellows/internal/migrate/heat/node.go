package heat

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A node is a value in a template. The nil node is an absent one, or a null.
type node struct {
	text string
	// bare marks text that YAML may take for a number or a boolean.
	bare bool
	// items is not nil for a list, and pairs for a map.
	items []*node
	keys  []string
	pairs map[string]*node

	// unknown says why the value cannot be worked out from the template, if it cannot.
	unknown string
	// parameter is set if the reason is that nobody gave that parameter a value.
	parameter string
	// resource is set if the value is that resource's id.
	resource *resource
	// pattern is unknown text, with a token in place of each part that is not known.
	pattern string
}

func unknownf(format string, args ...any) *node { return &node{unknown: fmt.Sprintf(format, args...)} }

// boolean is spelt as Heat writes it into a string.
func boolean(b bool) *node {
	if b {
		return &node{text: "True", bare: true}
	}
	return &node{text: "False", bare: true}
}

// shape returns text that is the same for two values that will be equal in a running stack, whether or not they are known.
func (n *node) shape() string {
	if n.isUnknown() {
		return cmp.Or(n.pattern, token(n.unknown))
	}
	return n.String()
}

func token(identity string) string { return fmt.Sprintf("<%x>", sha256.Sum256([]byte(identity))) }

// firstUnknown returns an unknown value from anywhere inside n, or nil.
func (n *node) firstUnknown() *node {
	if n == nil || n.isUnknown() {
		return n
	}
	for _, child := range n.children() {
		if found := child.firstUnknown(); found != nil {
			return found
		}
	}
	return nil
}

// children returns a list's items or a map's values.
func (n *node) children() []*node {
	children := slices.Clip(n.items)
	for _, key := range n.keys {
		children = append(children, n.pairs[key])
	}
	return children
}

// mapChildren returns a copy of n in which change has been applied to each child. It leaves out those that become nil.
func (n *node) mapChildren(change func(*node) *node) *node {
	if n.items == nil && n.pairs == nil {
		return n
	}
	out := &node{items: n.items[:0:0]}
	if n.pairs != nil {
		out.pairs = map[string]*node{}
	}
	for _, item := range n.items {
		if item = change(item); item != nil {
			out.items = append(out.items, item)
		}
	}
	for _, key := range n.keys {
		if value := change(n.pairs[key]); value != nil {
			out.set(key, value)
		}
	}
	return out
}

// call returns the name and the argument of what may be an intrinsic function.
func (n *node) call() (function string, argument *node) {
	if len(n.names()) != 1 {
		return "", nil
	}
	return n.keys[0], n.pairs[n.keys[0]]
}

func (n *node) set(key string, value *node) {
	if n.pairs == nil {
		n.pairs = map[string]*node{}
	}
	if _, ok := n.pairs[key]; !ok {
		n.keys = append(n.keys, key)
	}
	n.pairs[key] = value
}

// get follows keys and list positions. What lies inside an unknown value is unknown.
func (n *node) get(path ...string) *node {
	for _, step := range path {
		if n == nil || n.unknown != "" {
			break
		}
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(n.items) {
			n = n.items[i]
		} else {
			n = n.pairs[step]
		}
	}
	return n
}

// String returns a scalar's text, and "" for anything else.
func (n *node) String() string {
	if n == nil {
		return ""
	}
	return n.text
}

// list returns a list's items. A single value, known or not, is a list of one.
func (n *node) list() []*node {
	switch {
	case n == nil:
		return nil
	case n.text != "" || n.unknown != "":
		return []*node{n}
	}
	return slices.DeleteFunc(slices.Clone(n.items), func(item *node) bool { return item == nil })
}

func (n *node) names() []string {
	if n == nil {
		return nil
	}
	return n.keys
}

func (n *node) isUnknown() bool { return n != nil && n.unknown != "" }

func (n *node) isFalse() bool {
	return slices.Contains([]string{"false", "no", "off", "f", "n", "0"}, strings.ToLower(n.String()))
}

// number returns a finite number, or def if the value is absent.
func (n *node) number(def float64) (float64, error) {
	if n == nil {
		return def, nil
	}
	if n.isUnknown() {
		return 0, n.err()
	}
	x, err := strconv.ParseFloat(strings.TrimSpace(n.text), 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return 0, fmt.Errorf("%.80q is not a number", n.text)
	}
	return x, nil
}

func (n *node) err() error { return fmt.Errorf("it %s", n.unknown) }
