package config

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bellows-autoscaler/bellows/internal/field"
)

// A mask stands for a secret wherever a definition is shown, and changes when the secret does.
// That of a URL is a URL too, which leads nowhere, so that a masked definition still loads.
const (
	textMask = "secret:"
	urlMask  = "https://secret.invalid/"
)

var maskForm = regexp.MustCompile(`^(?:` + textMask + `|` + regexp.QuoteMeta(urlMask) + `)[0-9a-f]{16}$`)

func digestOf(secret string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(secret))) }

// IsMask reports whether text stands for a secret.
func IsMask(text string) bool { return maskForm.MatchString(text) }

// Masks reports whether mask stands for this secret.
func Masks(mask, secret string) bool {
	return IsMask(mask) && strings.HasSuffix(mask, digestOf(secret))
}

func masked(leaf field.Leaf) string {
	switch text := leaf.Text(); {
	case !leaf.Secret || IsMask(text):
		return text
	case leaf.Key != nil && leaf.Key.Pattern == urlPattern:
		return urlMask + digestOf(text)
	default:
		return textMask + digestOf(text)
	}
}

// Masked returns a group's definition as JSON, with a mask for each secret. It is nil if the definition is not YAML.
func (c *Catalog) Masked(definition []byte) []byte {
	_, root, err := parseOne("", definition)
	if err != nil {
		return nil
	}
	return root.JSON(c.groupType(), masked)
}

// Unmasked returns a group's definition as JSON, with each mask replaced by the secret
// that the previous definition has at the same key. Its error is a field.Faults.
func (c *Catalog) Unmasked(name string, definition, previous []byte) ([]byte, error) {
	file, root, err := parseOne(name, definition)
	if err != nil {
		return nil, err
	}
	before := c.leaves(previous, field.Leaf.Text)
	data := root.JSON(c.groupType(), func(leaf field.Leaf) string {
		text := leaf.Text()
		if !leaf.Secret || !IsMask(text) {
			return text
		}
		if !Masks(text, before[leaf.Path()]) {
			leaf.Faultf("stands for a secret that the stored group does not have; give the value itself")
		}
		return before[leaf.Path()]
	})
	return data, file.Err()
}

// A Difference is one value that a change adds, removes or alters. A secret shows as its mask.
type Difference struct {
	Key string `json:"key"`
	// From is nil for a value that is added, and To for one that is removed.
	From *string `json:"from"`
	To   *string `json:"to"`
}

// Differences compares two definitions of a group, key by key. Either may be nil.
func (c *Catalog) Differences(from, to []byte) []Difference {
	before, after := c.leaves(from, masked), c.leaves(to, masked)
	either := maps.Clone(before)
	maps.Copy(either, after)
	var all []Difference
	for _, key := range slices.Sorted(maps.Keys(either)) {
		d := Difference{Key: key}
		if text, ok := before[key]; ok {
			d.From = &text
		}
		if text, ok := after[key]; ok {
			d.To = &text
		}
		if d.From == nil || d.To == nil || *d.From != *d.To {
			all = append(all, d)
		}
	}
	return all
}

// leaves returns the text of each value of a definition, by its key.
func (c *Catalog) leaves(definition []byte, text func(field.Leaf) string) map[string]string {
	all := map[string]string{}
	if _, root, err := parseOne("", definition); err == nil {
		root.JSON(c.groupType(), func(leaf field.Leaf) string {
			all[leaf.Path()] = text(leaf)
			return ""
		})
	}
	return all
}
