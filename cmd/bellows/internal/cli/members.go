package cli

import (
	"cmp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/server/admin"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view/terminal"
	"github.com/bellows-autoscaler/bellows/internal/builtin"
	"github.com/bellows-autoscaler/bellows/shared/members"
)

// steeringHelp ends the help of each command that steers.
const steeringHelp = "A server acts at once. On a store, the request waits for the next tick. The history keeps who asked, and why."

func (a *app) membersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "members GROUP",
		Short:   "List a group's servers, their health and what each waits for",
		Long:    "Lists the members of an openstack/servers group as its last evaluation left them, its roll, and what its slots have kept. It calls no cloud.",
		Example: "  bellows members web\n  bellows members db --format json --server https://bellows.internal:8443",
		Args:    takes(1, 1),
	}
	cmd.RunE = a.operatorFlags(cmd, builtin.Reads).run(func(c admin.Console, args []string) error {
		list, err := c.Members(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		printNotes(cmd, "warning: "+list.Group+": ", list.Warnings...)
		return show(cmd, list, func(s *view.Screen) { terminal.Members(s, list, time.Now()) })
	})
	return cmd
}

func (a *app) memberCommand() *cobra.Command {
	return a.steeringCommands(admin.OfMember, "GROUP MEMBER", &cobra.Command{
		Short:   "Replace, protect, drain or release one server",
		Example: "  bellows member replace db db-2 --reason \"bad disk\"\n  bellows member protect db 0 --server https://bellows.internal:8443",
	})
}

func (a *app) rollCommand() *cobra.Command {
	return a.steeringCommands(admin.OfRoll, "GROUP", &cobra.Command{
		Short:   "Pause, resume, retry or undo a change of template",
		Example: "  bellows roll pause web --reason \"errors are up\"\n  bellows roll back web",
	})
}

// steeringCommands gives parent a command for each Steering of the noun. They all take the same arguments.
func (a *app) steeringCommands(noun, arguments string, parent *cobra.Command) *cobra.Command {
	var words []string
	for _, s := range admin.Steerings {
		if s.Noun == noun {
			words = append(words, s.Word)
			parent.AddCommand(a.steeringCommand(s, arguments))
		}
	}
	parent.Use = noun + " " + strings.Join(words, "|") + " " + arguments
	parent.RunE = func(*cobra.Command, []string) error { return usagef("the form is: bellows %s", parent.Use) }
	return parent
}

func (a *app) steeringCommand(s admin.Steering, arguments string) *cobra.Command {
	count := len(strings.Fields(arguments))
	cmd := &cobra.Command{Use: s.Word + " " + arguments, Short: s.Does, Long: s.Does + ".\n" + steeringHelp, Args: takes(count, count)}
	if s.Noun == admin.OfMember {
		cmd.Long += "\nMEMBER is a name, an id or a slot's number."
	}
	target := a.operatorFlags(cmd, builtin.Amends)
	var request admin.SteerRequest
	cmd.Flags().StringVar(&request.Reason, "reason", "", "why, for the history")
	if s.Verb == members.Replace {
		cmd.Flags().BoolVar(&request.Fenced, "fenced", false, "promise that its dead host can no longer write to its volumes")
	}
	cmd.RunE = target.run(func(c admin.Console, args []string) error {
		if request.Group = args[0]; s.Noun == admin.OfMember {
			request.Member = args[1]
		}
		receipt, err := c.Steer(cmd.Context(), s, request)
		if err != nil {
			return err
		}
		err = show(cmd, receipt, func(screen *view.Screen) { terminal.Steered(screen, receipt) })
		return cmp.Or(err, checkReceipt(cmd, request.Group, receipt))
	})
	return cmd
}
