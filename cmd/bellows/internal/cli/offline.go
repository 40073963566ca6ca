package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/scenario"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/demo"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/doctor"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/server"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/internal/bom"
	"github.com/bellows-autoscaler/bellows/shared/event"
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "demo",
		Short:   "Watch alarms resize groups on built-in stand-ins for the three clouds",
		Long:    "Runs the real handlers and SDKs against stand-ins on loopback. It needs no credentials, network or set-up.",
		Example: "  bellows demo",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return demo.Run(cmd.Context(), cmd.OutOrStdout()) },
	}
}

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check [FILE]",
		Short:   "Validate a policy, offline",
		Example: "  bellows check\n  bellows check deploy/bellows.yaml --format json",
		Args:    cobra.MaximumNArgs(1),
	}
	formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			a.configPath = args[0]
		}
		report, err := doctor.Validate(a.policyPath(), a.loadFile, time.Now())
		if err != nil {
			return err
		}
		err = show(cmd, report, func(s *view.Screen) {
			for _, fault := range report.Faults {
				printNotes(cmd, "", fault.String())
			}
			printWarnings(cmd, report.Warnings)
			if report.Valid {
				s.Line(view.Normal, report.File+" is valid: "+view.Plural(len(report.Groups), "group"))
			}
		})
		return cmp.Or(err, reportedIf(!report.Valid))
	}
	return cmd
}

func (a *app) testCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "test FILE|DIR...",
		Short:   "Run scenario files against a policy, offline",
		Example: "  bellows test scenarios/\n  bellows test peak.yaml outage.yaml --format json",
		Args:    cobra.MinimumNArgs(1),
	}
	formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		files, err := scenario.Files(args)
		if err != nil {
			return err
		}
		var results scenario.Report
		for _, file := range files {
			printWarnings(cmd, results.RunFile(cmd.Context(), file, a.providers...))
		}
		err = write(cmd, results, func(w io.Writer) error {
			results.Print(w)
			return nil
		})
		return cmp.Or(err, reportedIf(results.Failed > 0))
	}
	return cmd
}

func decodeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "decode FILE|-",
		Short:   "Print a payload's normalised events, one JSON line each",
		Example: "  bellows decode events/openstack/aodh-threshold-ok-to-alarm.json\n  bellows decode - <payload.json",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			payload, err := readPayload(cmd, args[0])
			if err != nil {
				return err
			}
			printNotes(cmd, "ignored: ", payload.Ignored...)
			events, err := payload.CloudEvents()
			if err != nil {
				return err
			}
			encoder := json.NewEncoder(cmd.OutOrStdout())
			for _, e := range events {
				if err := encoder.Encode(e); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

// readPayload decodes a file, or standard input for "-".
func readPayload(cmd *cobra.Command, path string) (payload event.Payload, err error) {
	err = withDocument(cmd, path, func(name string, in io.Reader) error {
		body, err := io.ReadAll(io.LimitReader(bom.NewReader(in), event.MaxBody+1))
		if err != nil {
			return err
		}
		if payload, err = server.Decode(body); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
	return payload, err
}
