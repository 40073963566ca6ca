package backtest

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/tune"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
)

// A Tuning is the outcome of tune, where S is the summary of one run. Its JSON form is that of --format json.
type Tuning[S any] struct {
	Rule     string            `json:"rule"`
	Settings map[string]string `json:"settings"`
	Searched comparison[S]     `json:"searched"`
	Checked  comparison[S]     `json:"checked"`
	Warnings []string          `json:"warnings,omitempty"`
	YAML     string            `json:"yaml"`

	// Heading is a YAML comment that says what was changed.
	Heading string `json:"-"`
}

type comparison[S any] struct {
	Present S `json:"present"`
	Tuned   S `json:"tuned"`
	print   func(io.Writer) error
}

// newTuning scores each part of a search's result with compare, and writes its settings into a copy of the policy file.
func newTuning[R, S any](result tune.Result[R], policyFile string, compare func(tune.Comparison[R]) comparison[S]) (t Tuning[S], _ error) {
	file, err := os.ReadFile(policyFile)
	if err != nil {
		return t, err
	}
	yaml, err := tune.Apply(file, result.Edit)
	if err != nil {
		return t, err
	}
	t = Tuning[S]{
		Rule: result.Rule, Settings: map[string]string{}, Warnings: result.Warnings, YAML: string(yaml),
		Searched: compare(result.Searched), Checked: compare(result.Checked),
		Heading: view.Plain(fmt.Sprintf("# Rule %s of group %s, the cheapest of %d tried: %s", result.Rule, result.Group, result.Runs, result.Settings)),
	}
	for _, s := range result.Settings {
		if s.Value != "" {
			t.Settings[s.Key] = s.Value
		}
	}
	return t, nil
}

// PrintFigures writes the present and the tuned figures side by side, for each part of the trace.
func (t Tuning[S]) PrintFigures(w io.Writer) error {
	fmt.Fprint(w, "\nSearched on ")
	err := t.Searched.print(w)
	fmt.Fprint(w, "\nChecked on ")
	return cmp.Or(err, t.Checked.print(w))
}
