package trace

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// csvSeries reads a table as a console or a spreadsheet saves it, and counts the rows that give no sample.
func csvSeries(text []byte, o Options) (all []series, skipped int, err error) {
	t, err := readTable(text, o.TimeColumn)
	if err != nil {
		return nil, 0, err
	}
	what, err := t.loadColumn(o.Column)
	if err != nil {
		return nil, 0, err
	}
	rows := len(t.rows)
	if t.rows = slices.DeleteFunc(t.rows, func(r row) bool { return isMissing(r.cell(what).text) }); len(t.rows) == 0 {
		return nil, 0, fmt.Errorf("%s holds no load", t.names(what))
	}
	timeCells, loadCells := make([]cell, len(t.rows)), make([]cell, len(t.rows))
	for i, row := range t.rows {
		if timeCells[i], loadCells[i] = row.cell(t.date), row.cell(what); t.clock >= 0 {
			timeCells[i].text += " " + row.cell(t.clock).text
		}
		// Where spaces separate the fields, they also part a number from its scale.
		if t.separator == ' ' && parseQuantity(loadCells[i].text+" "+row.cell(what+1).text).scale != 1 {
			loadCells[i].text += " " + row.cell(what+1).text
		}
	}
	times, badTime := parseTimes(timeCells, o)
	loads, badLoad := parseQuantities(loadCells, o.Decimal, t.separator)
	if err := cmp.Or(badTime, badLoad); err != nil {
		return nil, 0, err
	}
	samples := make([]sample, len(t.rows))
	for i, row := range t.rows {
		// Abs turns -0 into 0.
		samples[i] = sample{at: times[i], load: math.Abs(loads[i]), row: row}
		if t.granularity >= 0 {
			if samples[i].granularity, _ = parseNumber(row.cell(t.granularity).text); samples[i].granularity <= 0 {
				return nil, 0, row.cell(t.granularity).errorf("is not a granularity in seconds")
			}
		}
	}
	return t.series(samples, what), rows - len(samples) + t.footers, nil
}

const (
	// maxPreamble is the number of rows within which the data must begin.
	maxPreamble = 200
	maxQuoted   = 60
)

// A table is a file's rows, without the empty ones.
type table struct {
	separator rune
	// above is the titles and the header, once the rows have been told from them.
	above, rows []row
	// footers is the number of rows that were dropped from the end.
	footers int
	// date is the column of the time. The clock is -1 unless the time of day has a column of its own.
	date, clock int
	// granularity is -1 unless the rows are Gnocchi's measures.
	granularity int
}

type row struct {
	line  int
	cells []string
}

type cell struct {
	line int
	text string
}

func (r row) cell(i int) cell {
	if i >= len(r.cells) {
		return cell{line: r.line}
	}
	return cell{r.line, r.cells[i]}
}

func (c cell) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %s %s", c.line, quote(c.text), fmt.Sprintf(format, args...))
}

func quote(text string) string {
	if len(text) > maxQuoted {
		text = strings.ToValidUTF8(text[:maxQuoted], "") + "…"
	}
	return fmt.Sprintf("%q", text)
}

// readTable splits the file at the first separator that yields a row with a time and a number.
// It finds the columns of the time, and by them drops the rows that are not data.
func readTable(text []byte, timeColumn string) (*table, error) {
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	// The comma comes late because it is also found in numbers and dates.
	for _, separator := range "\t;|, " {
		head, _ := split(text[:min(len(text), 1<<20)], separator, maxPreamble, true)
		first := slices.IndexFunc(head, func(r row) bool { return r.isData(isNumber) })
		if first < 0 {
			first = slices.IndexFunc(head, func(r row) bool { return r.isData(isQuantity) })
		}
		if first < 0 {
			continue
		}
		// Lazy quoting would let one unclosed quote swallow the rest of the file, so it is a last resort.
		rows, err := split(text, separator, maxBytes, false)
		if errors.Is(err, csv.ErrBareQuote) {
			rows, err = split(text, separator, maxBytes, true)
		}
		if err != nil {
			return nil, err
		}
		t := &table{separator: separator, above: rows[:first:first], rows: rows[first:], clock: -1}
		if err := t.findTime(timeColumn); err != nil {
			return nil, err
		}
		err = t.trim()
		t.granularity = t.granularityColumn()
		return t, err
	}
	if bytes.Contains(text, []byte(`":`)) {
		return nil, errors.New("this looks like JSON with other text above it; remove any comment or Markdown fence")
	}
	return nil, errors.New("found no row with both a time and a number; a trace has one row for each time, such as 2026-01-05T12:00:00Z,1250")
}

func split(text []byte, separator rune, limit int, lazy bool) ([]row, error) {
	r := csv.NewReader(bytes.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.TrimLeadingSpace = separator, -1, lazy, separator != '\t'
	var rows []row
	for len(rows) < limit {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return rows, err
		}
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if line, _ := r.FieldPos(0); len(cells) > 0 {
			rows = append(rows, row{line, cells})
		}
	}
	return rows, nil
}

// isData reports whether the row has something like a time, and a load beside it.
func (r row) isData(isLoad func(string) bool) bool {
	for i, text := range r.cells {
		if looksLikeTime(text) && (slices.ContainsFunc(r.cells[:i], isLoad) || slices.ContainsFunc(r.cells[i+1:], isLoad)) {
			return !r.isComment()
		}
	}
	return false
}

func (r row) isComment() bool { return strings.HasPrefix(r.cells[0], "#") && !isMissing(r.cells[0]) }

// trim drops the rows that are not data, which it tells by their time column.
func (t *table) trim() error {
	// A first row that is incomplete or mistyped is still data, and no header.
	first := len(t.above)
	for first > 0 && !t.above[first-1].isComment() && t.hasTime(t.above[first-1]) {
		first--
	}
	t.above, t.rows = t.above[:first], slices.Insert(t.rows, 0, t.above[first:]...)

	header := t.header()
	t.rows = slices.DeleteFunc(t.rows, func(r row) bool { return r.isComment() || slices.Equal(r.cells, header.cells) })
	// A total or a remark may follow the data.
	for len(t.rows) > 1 && !t.hasTime(t.rows[len(t.rows)-1]) {
		t.rows, t.footers = t.rows[:len(t.rows)-1], t.footers+1
	}
	for _, r := range t.rows {
		if n := len(header.cells); t.separator == ',' && n > 0 && isQuantity(r.cell(n).text) {
			return fmt.Errorf("line %d has more fields than the header on line %d; a number with a comma in it must be in quotes", r.line, header.line)
		}
	}
	return nil
}

// hasTime reports whether the row's time is one, or is probably a mistyped one.
func (t *table) hasTime(r row) bool {
	text := r.cell(t.date).text
	startsWithDigit := strings.IndexAny(text, "0123456789") == 0
	return isDate(text) || startsWithDigit && (len(r.cells) > 1 || isEpoch(text))
}

// header returns the row that names the columns, which has no cells if there is none.
func (t *table) header() row {
	for _, r := range slices.Backward(t.above) {
		if len(r.cells) > 1 {
			return r
		}
	}
	return row{}
}
