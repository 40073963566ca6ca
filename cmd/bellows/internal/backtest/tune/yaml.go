package tune

import (
	"bytes"
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"
)

// An Edit changes one rule of a group, or adds it, and may drop others.
type Edit struct {
	Group, Rule string
	Settings    Settings
	Dropped     []string
}

// Apply returns the policy file with the edits in it. It keeps the file's comments.
func Apply(policyFile []byte, edits ...Edit) ([]byte, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(bytes.ReplaceAll(policyFile, []byte("\r\n"), []byte("\n")), &document); err != nil {
		return nil, err
	}
	if len(document.Content) == 0 {
		return nil, errors.New("the policy file has become empty")
	}
	for _, e := range edits {
		e.apply(&document)
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&document), encoder.Close())
	return out.Bytes(), err
}

func (e Edit) apply(document *yaml.Node) {
	if isShared(document.Content[0], []string{"groups", e.Group, "rules", e.Rule}) {
		*document = *expanded(document)
	}
	rules := own(own(own(document.Content[0], "groups"), e.Group), "rules")
	for _, name := range e.Dropped {
		remove(rules, name)
	}
	rule := own(rules, e.Rule)
	for _, s := range e.Settings {
		if s.Value == "" {
			remove(rule, s.Key)
			continue
		}
		value := own(rule, s.Key)
		*value = yaml.Node{Kind: yaml.ScalarNode, Value: s.Value, LineComment: value.LineComment}
	}
}

// remove takes a key from m, and from m's own copy of whatever it merges.
func remove(m *yaml.Node, key string) {
	for i := len(m.Content) - 2; i >= 0; i -= 2 {
		switch m.Content[i].Value {
		case key:
			m.Content = slices.Delete(m.Content, i, i+2)
		case "<<":
			m.Content[i+1] = expanded(m.Content[i+1])
			for _, source := range mergedBy(m) {
				remove(source, key)
			}
		}
	}
}

// mergedBy returns the maps that m merges with <<.
func mergedBy(m *yaml.Node) []*yaml.Node {
	switch merge := valueOf(m, "<<"); {
	case merge == nil:
		return nil
	case merge.Kind == yaml.SequenceNode:
		return merge.Content
	default:
		return []*yaml.Node{merge}
	}
}

func valueOf(m *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(m.Content); i += 2 {
		if m.Content[i].Value == key {
			return m.Content[i+1]
		}
	}
	return nil
}

// isShared reports whether an edit at the end of path could show in another place, through an anchor.
func isShared(n *yaml.Node, path []string) bool {
	switch {
	case n == nil || n.Kind == yaml.AliasNode || n.Anchor != "":
		return true
	case len(path) == 0:
		return slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return child.Anchor != "" })
	}
	return isShared(valueOf(n, path[0]), path[1:])
}

// expanded returns a copy in which each alias is a copy of its own.
func expanded(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return expanded(n.Alias)
	}
	clone := *n
	clone.Anchor, clone.Content = "", nil
	for _, child := range n.Content {
		clone.Content = append(clone.Content, expanded(child))
	}
	return &clone
}

// own returns the value of a key of m, which it first adds if m only inherits it or lacks it.
func own(m *yaml.Node, key string) *yaml.Node {
	value := valueOf(m, key)
	if value != nil {
		if value.Tag == "!!null" {
			*value = yaml.Node{Kind: yaml.MappingNode}
		}
		return value
	}
	value = &yaml.Node{Kind: yaml.MappingNode}
	if merged := inherited(m, key); merged != nil {
		value = expanded(merged)
	}
	m.Content = append(m.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}, value)
	return value
}

// inherited looks a key up in m and then in what m merges with <<.
func inherited(m *yaml.Node, key string) *yaml.Node {
	if value := valueOf(m, key); value != nil {
		return value
	}
	for _, source := range mergedBy(m) {
		if value := inherited(source, key); value != nil {
			return value
		}
	}
	return nil
}
