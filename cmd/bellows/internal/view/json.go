package view

import (
	"bytes"
	"encoding/json"
	"io"
)

// JSON writes a value, indented.
func JSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// A List writes a JSON array one item at a time, so that a long one is never held whole.
type List[T any] struct {
	w       io.Writer
	item    bytes.Buffer
	encoder *json.Encoder
	// line begins each item, and end follows the last.
	line, end string
	begun     bool
}

// NewList returns a list that has written nothing yet.
func NewList[T any](w io.Writer, indented bool) *List[T] {
	l := &List[T]{w: w, end: "]\n"}
	l.encoder = json.NewEncoder(&l.item)
	if indented {
		l.line, l.end = "\n  ", "\n]\n"
		l.encoder.SetIndent("  ", "  ")
		l.encoder.SetEscapeHTML(false)
	}
	return l
}

// Add writes an item.
func (l *List[T]) Add(item T) error {
	before := ","
	if !l.begun {
		before, l.begun = "[", true
	}
	l.item.Reset()
	l.item.WriteString(before + l.line)
	if err := l.encoder.Encode(item); err != nil {
		return err
	}
	_, err := l.w.Write(bytes.TrimSuffix(l.item.Bytes(), []byte("\n")))
	return err
}

// Close ends the array.
func (l *List[T]) Close() error {
	if !l.begun {
		l.end = "[]\n"
	}
	_, err := io.WriteString(l.w, l.end)
	return err
}
