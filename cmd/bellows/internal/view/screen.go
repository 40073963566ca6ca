package view

import (
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

// maxColumn is the widest that a column grows. A longer cell pushes along only its own row.
const maxColumn = 48

// A Tone is how a piece of text is coloured. Colour never says anything that the words do not.
type Tone string

// The tones, as SGR parameters.
const (
	Normal Tone = ""
	Faint  Tone = "2"
	Bad    Tone = "31"
	Good   Tone = "32"
	Notice Tone = "33"
)

// A Cell is text from anywhere, in one tone.
type Cell struct {
	Text string
	Tone Tone
}

// Cells gives each text the tone.
func Cells(tone Tone, texts ...string) []Cell {
	cells := make([]Cell, len(texts))
	for i, text := range texts {
		cells[i] = Cell{text, tone}
	}
	return cells
}

// A Screen collects lines and tables in which no text can act as a control sequence. The zero value uses no colour.
type Screen struct {
	text   strings.Builder
	colour bool
}

// Print writes what draw puts on a screen. It uses colour only if w is a terminal that wants it.
func Print(w io.Writer, draw func(*Screen)) error {
	f, isFile := w.(*os.File)
	s := Screen{colour: isFile && term.IsTerminal(int(f.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
	draw(&s)
	_, err := io.WriteString(w, s.text.String())
	return err
}

// Line writes one line.
func (s *Screen) Line(tone Tone, text string) { s.text.WriteString(s.paint(tone, Plain(text)) + "\n") }

// Gap writes an empty line.
func (s *Screen) Gap() { s.Line(Normal, "") }

// Table writes a list of things in columns.
func (s *Screen) Table(indent string, rows [][]Cell) { s.columns(indent, 2, maxColumn, rows) }

// Details writes the figures of one thing, indented, in columns of any width.
func (s *Screen) Details(rows [][]Cell) { s.columns("  ", 3, math.MaxInt, rows) }

// columns aligns rows. Neither a row's last cell nor one longer than widest widens its column.
func (s *Screen) columns(indent string, gap, widest int, rows [][]Cell) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			if width := utf8.RuneCountInString(Plain(cell.Text)); width <= widest {
				widths[i] = max(widths[i], width)
			}
		}
	}
	for _, row := range rows {
		line := indent
		for i, cell := range row {
			text := Plain(cell.Text)
			line += s.paint(cell.Tone, text) + strings.Repeat(" ", max(widths[i]-utf8.RuneCountInString(text), 0)+gap)
		}
		s.text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

func (s *Screen) paint(tone Tone, text string) string {
	if !s.colour || tone == Normal || text == "" {
		return text
	}
	return "\x1b[" + string(tone) + "m" + text + "\x1b[0m"
}

// Progress reports to standard error. It rewrites one line on a terminal, and elsewhere prints a line for each tenth.
func Progress(doing string) func(done, total int) {
	onTerminal := term.IsTerminal(int(os.Stderr.Fd()))
	return func(done, total int) {
		line := fmt.Sprintf("%s: %3d%% (%d of %d)", doing, 100*done/total, done, total)
		switch {
		case onTerminal && done < total:
			fmt.Fprint(os.Stderr, line, "\r")
		case 10*done/total > 10*(done-1)/total:
			fmt.Fprintln(os.Stderr, line)
		}
	}
}
