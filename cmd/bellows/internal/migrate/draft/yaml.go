package draft

import (
	"bytes"
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
)

// A Number is written in plain decimals, without the error that arithmetic left in its last digits.
type Number float64

func (n Number) String() string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(float64(n), 'g', 14, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// MarshalYAML implements yaml.Marshaler.
func (n Number) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: n.String()}, nil
}

// A Script is text of many lines.
type Script string

// MarshalYAML implements yaml.Marshaler. The library cannot read back its own block of text that starts with a tab.
func (s Script) MarshalYAML() (any, error) {
	if strings.HasPrefix(strings.TrimLeft(string(s), "\n"), "\t") {
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: string(s)}, nil
	}
	return string(s), nil
}

// A Duration is written as 90s, 5m or 1h30m.
type Duration time.Duration

func (d Duration) String() string { return view.Duration(time.Duration(d)) }

// MarshalYAML implements yaml.Marshaler.
func (d Duration) MarshalYAML() (any, error) { return d.String(), nil }

// MarshalYAML implements yaml.Marshaler.
func (m *Metric) MarshalYAML() (any, error) {
	if m.Source == "" {
		return m.Name, nil
	}
	return (*Input)(m), nil // An Input has the same keys, and not this method.
}

// MarshalYAML implements yaml.Marshaler. It writes a map by name, in the list's order.
func (l list[T]) MarshalYAML() (any, error) {
	m := &yaml.Node{Kind: yaml.MappingNode}
	for _, item := range l {
		var key, value yaml.Node
		if err := value.Encode(item); err != nil {
			return nil, err
		}
		key.SetString(item.origin().Name)
		m.Content = append(m.Content, &key, &value)
	}
	return m, nil
}

type shadow struct{}

func (shadow) MarshalYAML() (any, error) { return "shadow", nil }

// text returns the policy file, with the notes as comments.
func (p *Policy) text() ([]byte, error) {
	var root yaml.Node
	err := root.Encode(struct {
		Version int `yaml:"version"`
		*Policy `yaml:",inline"`
	}{1, p})
	if err != nil {
		return nil, err
	}
	root.HeadComment = comment("Written by `bellows "+cmp.Or(p.Command, "import")+"`. Shadow mode changes nothing in the cloud: read each note before leaving it.", p.Notes)
	groups := root.Content[3].Content
	for i, g := range p.Groups {
		groups[2*i].HeadComment = comment("From "+view.Plain(g.Source), g.Notes)
	}
	oneLineSteps(&root)

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(&root), encoder.Close())
	return out.Bytes(), err
}

func comment(title string, notes Notes) string {
	return strings.Join(append([]string{"# " + title}, notes...), "\n# NOTE ")
}

func oneLineSteps(n *yaml.Node) {
	for _, child := range n.Content {
		if n.Kind == yaml.SequenceNode && child.Kind == yaml.MappingNode {
			child.Style = yaml.FlowStyle
		}
		oneLineSteps(child)
	}
}
