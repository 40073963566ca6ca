package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/internal/field"
)

// formatFlag adds --format, which takes text, json and any of more.
func formatFlag(cmd *cobra.Command, more ...string) {
	allowed := append([]string{"text", "json"}, more...)
	cmd.Flags().Var(formatValue(allowed...), "format", "the output: "+strings.Join(allowed, " or "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)))
}

// formatValue takes one of the allowed formats. The first is the default.
func formatValue(allowed ...string) *parsedFlag {
	flag := into(new(string), parseOneOf[string](allowed...))
	flag.kind, flag.text = "format", allowed[0]
	return flag
}

func formatOf(cmd *cobra.Command) string { return strings.ToLower(cmd.Flag("format").Value.String()) }

// write prints value as JSON if --format asks for that, and otherwise calls text.
func write[T any](cmd *cobra.Command, value T, text func(io.Writer) error) error {
	if formatOf(cmd) == "json" {
		return view.JSON(cmd.OutOrStdout(), value)
	}
	return text(cmd.OutOrStdout())
}

// show is write for text that is drawn on a screen.
func show[T any](cmd *cobra.Command, value T, draw func(*view.Screen)) error {
	return write(cmd, value, func(w io.Writer) error { return view.Print(w, draw) })
}

// printNotes writes each text after the prefix, on standard error.
func printNotes(cmd *cobra.Command, prefix string, texts ...string) {
	for _, text := range texts {
		cmd.PrintErrln(view.Plain(prefix + text))
	}
}

func printWarnings(cmd *cobra.Command, warnings []field.Fault) {
	for _, w := range warnings {
		w.Message = "warning: " + w.Message
		cmd.PrintErrln(view.Plain(w.String()))
	}
}
