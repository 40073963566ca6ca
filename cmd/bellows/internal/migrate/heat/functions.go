package heat

import (
	"cmp"
	"slices"
	"strings"
)

// maxText bounds what string functions may build. Nova takes 64 KiB of user data.
const maxText = 1 << 20

var otherFunctions = []string{
	"contains", "digest", "filter", "list_concat_unique", "make_url", "map_replace", "repeat", "resource_facade", "str_split", "yaql",
}

// eval applies the intrinsic functions that need no running stack. Any other gives an unknown value.
func (t *template) eval(n *node) *node {
	if n == nil {
		return nil
	}
	function, argument := n.call()
	if !t.spend(valueCost + len(n.text)) {
		return unknownf("is too large")
	}
	var result *node
	switch function {
	case "if":
		branch, stop := t.branch(argument)
		return cmp.Or(stop, t.eval(branch))
	case "get_param":
		result = t.getParam(t.eval(argument))
	case "get_resource":
		result = t.getResource(argument.String())
	case "get_attr":
		result = t.getAttr(argument)
	case "get_file":
		data, err := t.readFile(t.locate(t.dir, argument.String()))
		if err != nil {
			return unknownf("needs a file (%v)", err)
		}
		return &node{text: strings.ReplaceAll(string(data), "\r\n", "\n")}
	case "str_replace", "str_replace_strict", "str_replace_vstrict":
		result = t.replace(t.eval(argument))
	case "list_join":
		result = join(t.eval(argument))
	case "list_concat", "map_merge":
		result = merge(t.eval(argument))
	default:
		if slices.Contains(otherFunctions, function) {
			return unknownf("uses %s, which Bellows does not evaluate", function)
		}
		for _, key := range n.keys {
			t.spend(len(key))
		}
		return n.mapChildren(t.eval)
	}
	t.spendOn(result)
	return result
}

// getResource returns a resource's id, which is null if its condition is false.
func (t *template) getResource(name string) *node {
	r := t.resource(name)
	if r.condition().isFalse() {
		return nil
	}
	return &node{unknown: "is the id of the stack's resource " + name, resource: r}
}

func (t *template) getAttr(argument *node) *node {
	r := t.resource(argument.get("0").String())
	switch {
	case r.condition().isFalse():
		return nil
	case argument.get("1").String() == "config" && r.isConfig():
		return r.config()
	}
	return unknownf("is an attribute of the stack's resource %s", r.name)
}

func (t *template) getParam(argument *node) *node {
	var path []string
	for _, step := range argument.list() {
		if step.isUnknown() {
			return step
		}
		path = append(path, step.text)
	}
	if len(path) == 0 {
		return unknownf("has a get_param without a name")
	}
	name, schema := path[0], t.root.get("parameters", path[0])
	value := cmp.Or(t.parameters.get(name), t.defaults.get(name), schema.get("default"))
	switch {
	case strings.HasPrefix(name, "OS::") && value == nil:
		// A nested stack has an id and a name of its own.
		pseudo := &node{unknown: "depends on " + name, pattern: token(strings.Join(t.within, ".") + name)}
		if name == "OS::stack_name" && t.within == nil {
			pseudo.unknown = "is the stack's name, which --stack gives"
		}
		return pseudo
	case schema.get("hidden") != nil && !schema.get("hidden").isFalse():
		return unknownf("holds the hidden parameter %s, and a policy file is no place for a secret", name)
	case value == nil:
		return &node{unknown: "needs parameter " + name, parameter: name}
	}
	return t.asType(value, name, schema.get("type").String()).get(path[1:]...)
}

// asType converts a parameter that was given as text to its declared type.
func (t *template) asType(value *node, name, kind string) *node {
	if value.isUnknown() || value.items != nil || value.pairs != nil {
		return value
	}
	switch kind {
	case "boolean":
		return boolean(!value.isFalse())
	case "comma_delimited_list":
		list := &node{items: []*node{}}
		for item := range strings.SplitSeq(value.text, ",") {
			if value.text != "" && t.spend(valueCost+len(item)) {
				list.items = append(list.items, &node{text: strings.TrimSpace(item)})
			}
		}
		return list
	case "json":
		if value.text == "" || !t.spend(len(value.text)) {
			return value
		}
		if parsed, err := t.parse(name, []byte(value.text)); err == nil {
			return parsed
		}
		return unknownf("needs parameter %s as a JSON object or list", name)
	}
	return &node{text: value.text, bare: kind == "number"}
}

// notText returns the unknown value that stops a string function, or nil.
func notText(parts ...*node) *node {
	for _, part := range parts {
		if part.isUnknown() {
			return &node{unknown: part.unknown, parameter: part.parameter}
		}
		if part != nil && len(part.items)+len(part.keys) > 0 {
			return unknownf("writes a list or a map into a string, which Bellows does not evaluate")
		}
	}
	return nil
}

// built returns the text that a string function made of the shapes of parts. It is only a pattern unless all of them are known.
func built(text string, parts []*node) *node {
	stop := notText(parts...)
	if stop == nil {
		return &node{text: text}
	}
	stop.pattern = text
	return stop
}

// replace is str_replace: longer keys go first, and a replacement is never searched again.
func (t *template) replace(argument *node) *node {
	text, params := argument.get("template"), argument.get("params")
	if params.isUnknown() {
		return notText(params)
	}
	var pairs []string
	shape, parts := text.shape(), []*node{text}
	size := len(shape)
	for _, key := range slices.SortedStableFunc(slices.Values(params.names()), func(a, b string) int { return len(b) - len(a) }) {
		// Searching is far cheaper than expanding.
		if !t.spend(len(shape) / valueCost) {
			break
		}
		if value, count := params.pairs[key], strings.Count(shape, key); count > 0 {
			if size += count * len(value.shape()); size > maxText {
				return unknownf("is longer than 1 MiB")
			}
			pairs, parts = append(pairs, key, value.shape()), append(parts, value)
		}
	}
	return built(strings.NewReplacer(pairs...).Replace(shape), parts)
}

// join is list_join: a separator, and then one or more lists.
func join(argument *node) *node {
	lists, separator := argument.list(), argument.get("0")
	var texts []string
	size, parts := 0, []*node{separator}
	for _, list := range lists[min(1, len(lists)):] {
		for _, item := range list.list() {
			if size += len(item.shape()) + len(separator.shape()); size > maxText {
				return unknownf("is longer than 1 MiB")
			}
			texts, parts = append(texts, item.shape()), append(parts, item)
		}
	}
	return built(strings.Join(texts, separator.shape()), parts)
}

// merge is list_concat and map_merge.
func merge(argument *node) *node {
	merged := &node{}
	for _, part := range argument.list() {
		if part.isUnknown() {
			return notText(part)
		}
		merged.items = append(merged.items, part.items...)
		for _, key := range part.keys {
			merged.set(key, part.pairs[key])
		}
	}
	return merged
}

// mentions adds the resources that any get_resource or get_attr inside an unevaluated value names.
func (t *template) mentions(n *node, names map[string]bool) {
	if n == nil {
		return
	}
	switch function, argument := n.call(); function {
	case "get_resource", "get_attr":
		names[cmp.Or(argument.String(), argument.get("0").String())] = true
	case "if":
		if branch, stop := t.branch(argument); stop == nil {
			t.mentions(branch, names)
			return
		}
	}
	for _, child := range n.children() {
		t.mentions(child, names)
	}
}
