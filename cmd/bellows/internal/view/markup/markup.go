// Package markup builds the HTML and SVG of pages that load nothing from elsewhere.
// It stands in for html/template, which would stop the linker from dropping the cloud SDKs' unused methods.
package markup

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html"
	"math"
	"strconv"
	"strings"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
)

// A constant is markup that is written in the program. The type is not
// exported, so the compiler refuses a variable where one is wanted.
type constant string

// A Builder collects markup.
type Builder struct{ out strings.Builder }

// Add appends markup, in which each %v stands for an argument. A float64 is a
// coordinate, and gets at most one decimal. Any other argument is text, and is escaped.
func (b *Builder) Add(markup constant, args ...any) {
	texts := make([]any, len(args))
	for i, arg := range args {
		if x, ok := arg.(float64); ok {
			texts[i] = strings.TrimSuffix(strconv.FormatFloat(x, 'f', 1, 64), ".0")
		} else {
			texts[i] = html.EscapeString(view.Plain(fmt.Sprint(arg)))
		}
	}
	fmt.Fprintf(&b.out, string(markup), texts...)
}

func (b *Builder) String() string { return b.out.String() }

// Head begins a document, and leaves its head open. The style and the script, which may be empty, are the program's own and are not escaped.
func (b *Builder) Head(title, style, script string) {
	b.Add(`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">`)
	b.out.WriteString(`<meta http-equiv="Content-Security-Policy" content="` + ContentPolicy(style, script) + `"><style>` + style + "</style>")
	if script != "" {
		b.out.WriteString(`<script type="module">` + script + "</script>")
	}
	b.Add("<title>%v</title>", title)
}

// ContentPolicy allows a page its own style, and any script of its own, which may ask only the page's server.
func ContentPolicy(style, script string) string {
	source := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	policy := "default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; style-src " + source(style)
	if script != "" {
		policy += "; connect-src 'self'; script-src " + source(script)
	}
	return policy
}

// RoundStep returns the smallest of 1, 2 or 5 times a power of ten that reaches least.
func RoundStep(least float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, multiple := range []float64{1, 2, 5} {
		if multiple*power >= least {
			return multiple * power
		}
	}
	return 10 * power
}
