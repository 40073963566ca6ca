package cli

import (
	"cmp"
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/server/admin"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view/terminal"
	"github.com/bellows-autoscaler/bellows/internal/builtin"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

func (a *app) pinCommand() *cobra.Command {
	return a.overrideCommand(admin.Pin, &cobra.Command{
		Use:   "pin GROUP SIZE --for DURATION",
		Short: "Hold a group at a size, for a time",
		Long: `Holds the group at SIZE, whatever its rules, schedules and rate limits say. Healing goes on.
With --at-least or --at-most it holds only that side, and the policy decides on the other.
A server resizes the group at once. On a store, the pin waits for the next tick. The output says which.`,
		Example: "  bellows pin web 20 --for 2h --reason \"launch day\"\n  bellows pin web 20 --at-least --for 1d\n  bellows pin web 0 --for 30m --force --server https://bellows.internal:8443",
		Args:    takes(2, 2),
	})
}

func (a *app) resizeCommand() *cobra.Command {
	return a.overrideCommand(admin.Resize, &cobra.Command{
		Use:   "resize GROUP SIZE",
		Short: "Set a group's size once, and let its rules go on from there",
		Long: `Sets the size, within the group's min and max. Its rules and schedules may change it again at the next tick; to hold it, use pin.
A server resizes the group at once. On a store, the resize waits up to 15 minutes for a tick. The output says which.`,
		Example: "  bellows resize web 12 --reason \"ahead of the newsletter\"",
		Args:    takes(2, 2),
	})
}

func (a *app) pauseCommand() *cobra.Command {
	return a.overrideCommand(admin.Pause, &cobra.Command{
		Use:     "pause GROUP --for DURATION",
		Short:   "Stop resizing and healing a group, for a time",
		Long:    "From the moment that the pause is stored, Bellows sends the group no new order. Alarms are still stored meanwhile.",
		Example: "  bellows pause web --for 1h --reason \"database failover\"",
		Args:    takes(1, 1),
	})
}

func (a *app) resumeCommand() *cobra.Command {
	return a.overrideCommand(admin.Resume, &cobra.Command{
		Use:     "resume GROUP",
		Short:   "Lift a group's pin or pause",
		Example: "  bellows resume web --reason \"failover done\"",
		Args:    takes(1, 1),
	})
}

func (a *app) overrideCommand(verb admin.Verb, cmd *cobra.Command) *cobra.Command {
	target := a.operatorFlags(cmd, builtin.Amends)
	var request admin.Request
	var atLeast, atMost bool
	length := lengthFlag(new(time.Duration))
	cmd.Flags().StringVar(&request.Reason, "reason", "", "why, for the status and the history")
	lasts := verb == admin.Pin || verb == admin.Pause
	if lasts {
		target.access = builtin.Creates
		cmd.Flags().Var(length, "for", "how long it lasts, such as 30m, 2h or 1d (required)")
	}
	if verb == admin.Pin {
		cmd.Flags().BoolVar(&request.Force, "force", false, "allow a size outside the group's min and max")
		cmd.Flags().BoolVar(&atLeast, "at-least", false, "let the policy go above SIZE")
		cmd.Flags().BoolVar(&atMost, "at-most", false, "let the policy go below SIZE")
		cmd.MarkFlagsMutuallyExclusive("at-least", "at-most")
	}

	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		request.Group, request.For = args[0], length.text
		if atLeast {
			request.Side = policy.AtLeast
		} else if atMost {
			request.Side = policy.AtMost
		}
		if lasts && request.For == "" {
			return usagef("a %s always expires, so it needs --for, such as --for 2h", verb)
		}
		if len(args) > 1 {
			size, err := strconv.Atoi(args[1])
			if err != nil || size < 0 {
				return usagef("SIZE must be a whole number of 0 or more, not %q", args[1])
			}
			request.Size = &size
		}
		return nil
	}
	cmd.RunE = target.run(func(c admin.Console, _ []string) error {
		receipt, err := c.Override(cmd.Context(), verb, request)
		if err != nil {
			return err
		}
		err = show(cmd, receipt, func(s *view.Screen) { terminal.Receipt(s, request.Group, receipt) })
		return cmp.Or(err, checkReceipt(cmd, request.Group, receipt))
	})
	return cmd
}

func (a *app) takeOverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "take-over [GROUP...]",
		Short: "Make another store's servers this store's",
		Long: `Servers carry the id of the store that keeps them, and a Bellows with another store leaves them alone.
This claims them for the store that you name, in every group if none is given. Run it when the old store is lost or retired:
a Bellows that still uses that one stops keeping these groups, and reports them as failing.
A server claims them at once. On a store, the claim waits for the next tick. The output says which.`,
		Example: "  bellows take-over --store sqlite:new.db --reason \"the disk was lost\"\n  bellows take-over web --server https://bellows.internal:8443",
	}
	target := a.operatorFlags(cmd, builtin.Creates)
	cmd.ValidArgsFunction = target.completeGroups
	reason := cmd.Flags().String("reason", "", "why, for the history")
	cmd.RunE = target.run(func(c admin.Console, names []string) error {
		// A mistyped name is found here, before any group is claimed.
		groups, err := c.Status(cmd.Context(), names, 0)
		if err != nil {
			return err
		}
		receipts, err := admin.TakeOverAll(cmd.Context(), c, groups, *reason)
		err = errors.Join(err, show(cmd, receipts, func(s *view.Screen) { terminal.TakeOvers(s, receipts) }))
		for _, r := range receipts {
			err = cmp.Or(err, checkReceipt(cmd, r.Entry.Group, r))
		}
		return err
	})
	return cmd
}

// checkReceipt prints a receipt's warning, and fails if the request is blocked.
func checkReceipt(cmd *cobra.Command, group string, r admin.Receipt) error {
	if r.Warning != "" {
		printNotes(cmd, "warning: "+group+": ", r.Warning)
	}
	return reportedIf(r.Effect == admin.Blocked)
}
