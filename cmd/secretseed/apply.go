package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/secretseed/secretseed/generator"
	"github.com/secretseed/secretseed/generator/report"
)

func newApplyCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply -f SPEC",
		Short: "Create what is missing and rotate what is due",
		Long: `Make one pass over the spec: create what is missing, adopt what exists, update
derived keys, and rotate what is due. A pass with nothing to do writes nothing.
Passes may overlap or be killed: the next one finishes the work.`,
		Example: `  secretseed apply -f secrets.yaml
  secretseed apply -f specs/ --skip-scheduled --wait`,
		Args: arguments(),
	}
	source := addPassSpecFlags(cmd)
	options := addApplyFlags(cmd)
	addSkipScheduledFlag(cmd, options)
	addAllowNewFlag(cmd, options)
	addAdoptOnlyFlag(cmd, options)
	addWaitFlag(cmd, &options.Wait)
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if strings.HasSuffix(err.Error(), "--dry-run") {
			return fmt.Errorf("%w; `secretseed plan` says what apply would do", err)
		}
		return err
	})
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		spec, err := a.loadSpec(source)
		if err != nil {
			return err
		}
		return a.runPass(cmd, func(ctx context.Context, g *generator.Generator) (*report.Pass, error) {
			return g.Apply(ctx, spec, *options)
		})
	}
	return cmd
}

// addApplyFlags adds the flags that apply, plan and run share.
func addApplyFlags(cmd *cobra.Command) *generator.ApplyOptions {
	options := &generator.ApplyOptions{}
	cmd.Flags().BoolVar(&options.NoCreate, "no-create", false, "fail rather than make a new value, for a cluster being restored")
	cmd.Flags().StringVar(&options.ArgoCDTrackingID, "argocd-tracking-id", "", "show the Secrets in an Argo CD Application, by the tracking `ID` of another of its objects")
	cmd.Flags().StringVar(&options.ArgoCDInstallationID, "argocd-installation-id", "", "Argo CD's installation `ID`, if it has one")
	return options
}

func addAllowNewFlag(cmd *cobra.Command, options *generator.ApplyOptions) {
	cmd.Flags().StringArrayVar(&options.AllowNew, "allow-new", nil, "make new values for the Secret `NAME` although its old ones are lost (repeatable)")
}

func addAdoptOnlyFlag(cmd *cobra.Command, options *generator.ApplyOptions) {
	cmd.Flags().BoolVar(&options.AdoptOnly, "adopt-only", false, "fail rather than create, change or remove any value")
}

func addSkipScheduledFlag(cmd *cobra.Command, options *generator.ApplyOptions) {
	cmd.Flags().BoolVar(&options.SkipScheduled, "skip-scheduled", false, "leave scheduled rotations and proofs to another run")
}

func addWaitFlag(cmd *cobra.Command, wait *bool) {
	cmd.Flags().BoolVar(wait, "wait", false, "wait until the ExternalSecrets that read the Secrets have synced, and the restarts that were begun are done")
}

func addDryRunFlag(cmd *cobra.Command, dryRun *bool) {
	cmd.Flags().BoolVar(dryRun, "dry-run", false, "say what would happen, and write nothing")
}
