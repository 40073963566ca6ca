package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

// maxBareShare is the largest share that may be written without a percent sign.
// A gate that took 0.5 for a half, when half a percent was meant, would pass anything.
const maxBareShare = 0.05

// A parsedFlag is a flag whose text a function checks and stores.
type parsedFlag struct {
	// kind names the value in the help, unless the flag's usage does.
	kind, text string
	store      func(string) error
}

func (f *parsedFlag) Set(text string) error {
	f.text = text
	return f.store(text)
}

func (f *parsedFlag) String() string { return f.text }

func (f *parsedFlag) Type() string { return f.kind }

func into[T any](target *T, parse func(string) (T, error)) *parsedFlag {
	return &parsedFlag{store: func(text string) (err error) {
		*target, err = parse(text)
		return err
	}}
}

// intoOptional is into for a target that stays nil unless the flag is given.
func intoOptional[T any](target **T, parse func(string) (T, error)) *parsedFlag {
	return into(target, func(text string) (*T, error) {
		value, err := parse(text)
		return &value, err
	})
}

func parseAmount(text string) (float64, error) {
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !(value >= 0) || math.IsInf(value, 0) {
		return 0, errors.New("write a number that is not negative")
	}
	return value, nil
}

func parsePositive(text string) (float64, error) {
	value, err := parseAmount(text)
	if err != nil || value == 0 {
		return 0, errors.New("write a number above zero")
	}
	return value, nil
}

func parseShare(text string) (float64, error) {
	number, isPercent := strings.CutSuffix(text, "%")
	switch value, err := parseAmount(number); {
	case err != nil || value > 100:
		return 0, errors.New("write a percentage, such as 1%")
	case isPercent:
		return value / 100, nil
	case value > maxBareShare:
		return 0, fmt.Errorf("it needs a percent sign; write %g%% if you mean that share", value)
	default:
		return value, nil
	}
}

func parseOneOf[T ~string](options ...string) func(string) (T, error) {
	return func(text string) (T, error) {
		if text = strings.ToLower(text); !slices.Contains(options, text) {
			return "", fmt.Errorf("use %s", strings.Join(options, " or "))
		}
		return T(text), nil
	}
}

// lengthFlag takes a duration above zero, written as the policy file does.
func lengthFlag(length *time.Duration) *parsedFlag {
	return &parsedFlag{kind: "duration", store: func(text string) (err error) {
		if *length, err = field.ParseDuration(text); err == nil && *length == 0 {
			return errors.New("it must be above zero")
		}
		return err
	}}
}

// pastFlag takes a time, or a duration before now.
func pastFlag(at *time.Time) *parsedFlag {
	return &parsedFlag{kind: "time", store: func(text string) (err error) {
		if back, err := field.ParseDuration(text); err == nil {
			*at = time.Now().Add(-back)
			return nil
		}
		for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
			if *at, err = time.Parse(layout, text); err == nil {
				return nil
			}
		}
		return errors.New(`write how long ago, such as 90m or 2d, or a time in UTC, such as "2026-01-05 03:00" or 2026-01-05T03:00:00Z`)
	}}
}

// rangeFlags adds the flags that select part of a history. The command's PreRunE completes the range.
func rangeFlags(cmd *cobra.Command, limit uint32) *store.Range {
	var r store.Range
	cmd.Flags().Var(pastFlag(&r.Since), "since", `leave out what is older: 2h, 7d or "2026-01-05 03:00" in UTC`)
	cmd.Flags().Var(pastFlag(&r.Until), "until", "leave out what is newer")
	cmd.Flags().Uint32Var(&limit, "limit", limit, "take only the newest `N` entries, or all if 0")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !r.Until.IsZero() && !r.Since.Before(r.Until) {
			return usagef("--since must be earlier than --until")
		}
		r.Limit = int(min(limit, 1<<30))
		return nil
	}
	return &r
}

// takes names the arguments, where cobra would only count them.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("got %s; the form is: bellows %s", view.Plural(len(args), "argument"), strings.TrimPrefix(cmd.Parent().CommandPath()+" "+cmd.Use, "bellows "))
		}
		return nil
	}
}
