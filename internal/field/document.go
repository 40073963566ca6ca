// Package field reads YAML and JSON into typed values, and collects every fault
// with its file, line and key. A reader never stops at a fault: it returns the
// default and goes on, so that one run reports them all.
//
// Keys are declared once, as a struct with tags. Decode fills the struct, and
// Describe says what it takes, for the JSON Schema and the manual.
package field

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/bellows-autoscaler/bellows/internal/bom"
)

// A Fault is something wrong at one place in a file.
type Fault struct {
	File    string `json:"file"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Key     string `json:"key,omitempty"`
	Message string `json:"message"`
}

func (f Fault) String() string {
	text := f.File
	for _, n := range []int{f.Line, f.Column} {
		if n > 0 {
			text += ":" + strconv.Itoa(n)
		}
	}
	if f.Key != "" {
		text += ": " + f.Key
	}
	return text + ": " + f.Message
}

// Faults is the error of a file that does not load, in the file's order.
type Faults []Fault

func (fs Faults) Error() string {
	lines := make([]string, len(fs))
	for i, f := range fs {
		lines[i] = f.String()
	}
	return strings.Join(lines, "\n")
}

// WithoutLines drops the line and column of each fault, for a text that is not the one that its author wrote.
// Any other error is returned as it is.
func WithoutLines(err error) error {
	faults, ok := errors.AsType[Faults](err)
	if !ok {
		return err
	}
	faults = slices.Clone(faults)
	for i := range faults {
		faults[i].Line, faults[i].Column = 0, 0
	}
	return faults
}

// A File is parsed text and the faults found in it so far. It is not safe for concurrent use.
type File struct {
	name     string
	roots    []Value
	faults   Faults
	warnings Faults
	// maps may have keys that nobody has read, and lastChecks run when reading is done.
	maps       []*Map
	lastChecks []func()
	// faulted holds the paths that have a fault at each node. An alias gives a node several.
	faulted map[*yaml.Node]map[string]bool
	// pasted names an odd space. It leads any faults, as their likely cause, and is otherwise a warning.
	pasted Faults
}

// Read parses the file at path.
func Read(path string) (*File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse parses data, which faults will call name. Its error is a Faults.
func Parse(name string, data []byte) (*File, error) {
	if len(data) > MaxBytes {
		return nil, Faults{{File: name, Message: "the file is larger than 4 MiB"}}
	}
	data = spellOutEscapes(bom.Strip(data))
	if countMarks(data) > maxValues {
		return nil, Faults{{File: name, Message: tooManyValues}}
	}
	roots, read, err := documents(data)
	if err != nil {
		return nil, Faults{syntaxFault(name, data[:read], err)}
	}
	f := &File{name: name}
	anchors, total := map[*yaml.Node]extent{}, extent{}
	for _, root := range roots {
		if total = total.plus(measure(root, anchors)); total.excess() != "" {
			return nil, Faults{{File: name, Line: root.Line, Message: total.excess()}}
		}
		if at, space := findOddSpace(root); at != nil && f.pasted == nil {
			f.pasted = Faults{f.fault(at, nil, oddSpaceMessage(space))}
		}
		if !isNull(root) {
			// Every absent top-level key points at this place, and must not keep the document in memory.
			f.roots = append(f.roots, Value{file: f, node: resolve(root), at: &yaml.Node{Line: root.Line, Column: root.Column}})
		}
	}
	return f, nil
}

// Documents returns the file's documents, without the empty ones.
func (f *File) Documents() []Value { return f.roots }

// Err returns a Faults with everything reported, and with every key that nobody
// read from a Map. It is nil if there is none. Call it when reading is done: the file
// then lets go of its documents, so that a Value which is kept holds only its own part of them.
func (f *File) Err() error {
	for _, check := range f.lastChecks {
		check()
	}
	for _, m := range f.maps {
		m.reportUnread()
	}
	f.lastChecks, f.maps, f.roots = nil, nil, nil
	if len(f.faults) == 0 {
		return nil
	}
	faults := slices.Concat(f.pasted, sorted(f.faults))
	if f.full() {
		faults = append(faults, Fault{File: f.name, Message: "reading stopped at 1,000 faults; mend these first"})
	}
	return faults
}

// Warnings returns what was reported with Warnf.
func (f *File) Warnings() []Fault { return slices.Concat(f.pasted, sorted(f.warnings)) }

func sorted(faults Faults) Faults {
	slices.SortStableFunc(faults, func(a, b Fault) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	return faults
}

func (f *File) fault(at *yaml.Node, key *path, message string) Fault {
	return Fault{File: f.name, Line: at.Line, Column: at.Column, Key: key.String(), Message: shorten(message, maxMessage)}
}

// full reports whether the file has so many faults that the rest of it is not read.
func (f *File) full() bool { return len(f.faults) >= maxFaults }

func (f *File) report(at *yaml.Node, key *path, message string) {
	if !f.full() {
		f.faults = append(f.faults, f.fault(at, key, message))
	}
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }
