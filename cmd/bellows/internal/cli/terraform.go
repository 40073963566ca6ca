package cli

import (
	"cmp"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/migrate"
)

func (a *app) importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE|-",
		Short: "Translate native autoscalers into a policy in shadow mode",
		Long: "Reads `terraform show -json` (a state or a plan) or a Heat template, and prints a policy.\n" +
			"Whatever has no equivalent is listed on standard error, and in the policy's comments.",
		Example: "  terraform show -json | bellows import - >bellows.yaml\n  bellows import autoscaling.yaml --stack web --parameter flavor=m1.small",
		Args:    cobra.ExactArgs(1),
	}
	var options migrate.ImportOptions
	flags := cmd.Flags()
	flags.StringVar(&options.Heat.Stack, "stack", "", "the Heat stack's `name`")
	flags.StringArrayVar(&options.Heat.Environments, "environment", nil, "a Heat environment `file`; may be repeated")
	flags.StringVar(&options.Heat.Callback, "callback", "", "the `URL` at which Aodh will reach Bellows")
	flags.Var(formatValue("yaml", "hcl"), "format", "the output: yaml for a policy file, or hcl for bellows_group resources")
	parameters := flags.StringArray("parameter", nil, "a Heat parameter, as `NAME=VALUE`; may be repeated")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options.Now, options.Providers, options.Heat.Parameters = time.Now(), a.providers, map[string]string{}
		options.HCL = formatOf(cmd) == "hcl"
		for _, parameter := range *parameters {
			name, value, ok := strings.Cut(parameter, "=")
			if !ok {
				return usagef("--parameter %q needs a value; write NAME=VALUE", parameter)
			}
			options.Heat.Parameters[name] = value
		}
		return withDocument(cmd, args[0], func(name string, in io.Reader) error {
			policy, notes, err := migrate.Import(name, in, options)
			printNotes(cmd, "note: ", notes...)
			if err == nil {
				_, err = cmd.OutOrStdout().Write(policy)
			}
			return err
		})
	}
	return cmd
}

func (a *app) checkPlanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check-plan FILE|-",
		Short: "Find where a Terraform plan would fight an autoscaler over a size",
		Long: "Reads `terraform show -json PLANFILE`, and exits 1 if it finds anything. It needs no policy file,\n" +
			"but uses one if there is one, as well as each Bellows module and bellows_group in the plan.",
		Example: "  terraform plan -out planfile\n  terraform show -json planfile | bellows check-plan -",
		Args:    cobra.ExactArgs(1),
	}
	formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		policyPath := ""
		if a.hasPolicyFile() {
			policyPath = a.policyPath()
			if _, err := a.loadConfig(); err != nil {
				return err
			}
		}
		return withDocument(cmd, args[0], func(name string, in io.Reader) error {
			report, err := migrate.CheckPlan(name, in, policyPath, a.providers)
			if err != nil {
				return err
			}
			return cmp.Or(write(cmd, report, report.WriteText), reportedIf(len(report.Findings) > 0))
		})
	}
	return cmd
}

// withDocument calls use with a file, or with standard input for "-".
func withDocument(cmd *cobra.Command, path string, use func(name string, in io.Reader) error) error {
	if path == "-" {
		return use("standard input", cmd.InOrStdin())
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return use(path, f)
}
