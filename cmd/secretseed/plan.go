package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/secretseed/secretseed/generator"
	"github.com/secretseed/secretseed/generator/report"
)

func newPlanCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan -f SPEC",
		Short: "Show what apply would do, and why",
		Long: `Show what apply would do, and why. Nothing is written and no value is shown.
The exit status is 1 if a Secret is blocked, since apply would fail too.`,
		Example: `  secretseed plan -f secrets.yaml
  secretseed plan -f secrets.yaml --exit-code -o json`,
		Args: arguments(),
	}
	source := addPassSpecFlags(cmd)
	options := addApplyFlags(cmd)
	addSkipScheduledFlag(cmd, options)
	addAllowNewFlag(cmd, options)
	addAdoptOnlyFlag(cmd, options)
	exitCode := cmd.Flags().Bool("exit-code", false, "exit with 3 if apply would change something")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		spec, err := a.loadSpec(source)
		if err != nil {
			return err
		}
		pass, err := a.reportPass(cmd, func(ctx context.Context, g *generator.Generator) (*report.Pass, error) {
			return g.Plan(ctx, spec, *options)
		}, printPass)
		if err == nil && *exitCode && pass.Changes() {
			return silentExit(exitFindings)
		}
		return err
	}
	return cmd
}
