package cli

import (
	"cmp"
	"errors"
	"os"
	"path"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/migrate"
	aws "github.com/bellows-autoscaler/bellows/functions/aws/discover"
	gcp "github.com/bellows-autoscaler/bellows/functions/gcp/discover"
	openstack "github.com/bellows-autoscaler/bellows/functions/openstack/discover"
	"github.com/bellows-autoscaler/bellows/internal/discovery"
	"github.com/bellows-autoscaler/bellows/internal/redact"
)

var clouds = []string{"aws", "gcp", "openstack"}

// A scope says where to look, and for what.
type scope struct {
	cloud, region, project, callback string
	filter                           discovery.Filter
}

// addFlags adds the flags that discover and audit share.
func (d *scope) addFlags(cmd *cobra.Command) {
	d.filter.Tags = map[string]string{}
	flags := cmd.Flags()
	flags.StringVar(&d.region, "region", "", "the `region` to look in (default: AWS's configured one, or all of Google's)")
	flags.StringVar(&d.project, "project", "", "the Google Cloud project's `ID` (default $GOOGLE_CLOUD_PROJECT)")
	flags.Var(&parsedFlag{store: func(pattern string) error {
		d.filter.Names = append(d.filter.Names, pattern)
		_, err := path.Match(pattern, "")
		return err
	}}, "name", "take only what matches this `pattern`, such as 'web-*' or 'prod/*'; if repeated, any of them")
	flags.Var(&parsedFlag{store: func(text string) error {
		key, value, _ := strings.Cut(text, "=")
		if d.filter.Tags[key] = value; key == "" {
			return errors.New("write KEY=VALUE, or KEY for any value")
		}
		return nil
	}}, "tag", "take only what has this tag or label, as `KEY=VALUE` or KEY; if repeated, all of them")
}

func (d *scope) find(cmd *cobra.Command) (discovery.Found, error) {
	ctx, project := cmd.Context(), cmp.Or(d.project, os.Getenv("GOOGLE_CLOUD_PROJECT"))
	switch {
	case d.project != "" && d.cloud != "gcp":
		return discovery.Found{}, usagef("--project is for gcp; AWS_PROFILE chooses an AWS account, and OS_CLOUD an OpenStack project")
	case d.cloud == "aws":
		return aws.Find(ctx, aws.Options{Region: d.region, Filter: d.filter})
	case d.cloud == "gcp" && project == "":
		return discovery.Found{}, usagef("say which project to look in, with --project")
	case d.cloud == "gcp":
		return gcp.Find(ctx, gcp.Options{Endpoint: os.Getenv("BELLOWS_GCP_ENDPOINT"), Project: project, Region: d.region, Filter: d.filter})
	case d.region != "":
		return discovery.Found{}, usagef("--region is for aws and gcp; OS_REGION_NAME chooses an OpenStack region")
	}
	return openstack.Find(ctx, d.filter)
}

// discover returns a policy for what it finds, and prints the notes on it.
func (a *app) discover(cmd *cobra.Command, d *scope) ([]byte, error) {
	found, err := d.find(cmd)
	if err != nil {
		return nil, err
	}
	for i, skipped := range found.Skipped {
		found.Skipped[i] = redact.Text(skipped)
	}
	options := migrate.ImportOptions{Now: time.Now(), Providers: a.providers}
	options.Heat.Callback = d.callback
	policy, notes, err := migrate.Discovered(found, options)
	printNotes(cmd, "note: ", notes...)
	return policy, err
}

func (a *app) discoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "discover aws|gcp|openstack",
		Short: "List what can be scaled in a cloud, as a policy in shadow mode",
		Long: "Reads an AWS region, a Google Cloud project or an OpenStack project, and translates the autoscalers that it finds.\n" +
			"It changes nothing. Whatever it skipped is listed on standard error, and in the policy's comments.",
		Example:   "  bellows discover aws --region eu-west-1 --tag env=prod >bellows.yaml\n  bellows discover gcp --project shop-prod --name 'web-*'",
		Args:      cobra.ExactArgs(1),
		ValidArgs: clouds,
	}
	var d scope
	d.addFlags(cmd)
	cmd.Flags().StringVar(&d.callback, "callback", "", "the `URL` at which Aodh will reach Bellows")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if d.cloud, err = parseOneOf[string](clouds...)(args[0]); err != nil {
			return usagef("%q is no cloud that Bellows knows; %w", args[0], err)
		}
		policy, err := a.discover(cmd, &d)
		if err == nil {
			_, err = cmd.OutOrStdout().Write(policy)
		}
		return err
	}
	return cmd
}
