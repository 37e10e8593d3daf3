package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/secretseed/secretseed/generator"
	"github.com/secretseed/secretseed/generator/report"
)

func newRollbackCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback -f SPEC NAME --to N",
		Short: "Make an earlier version current again",
		Long: `Make version N of a Secret current again. The version that it replaces is kept
in the history, and repeating the command changes nothing. Without --to, it
lists the versions and exits with 2.`,
		Example: `  secretseed history gitea.admin
  secretseed rollback -f secrets.yaml gitea.admin --to 2`,
		Args: arguments("NAME"),
	}
	source := addSpecFlags(cmd)
	cmd.ValidArgsFunction = a.completeNameThenKeys(source, 0)
	var options generator.RollbackOptions
	cmd.Flags().IntVar(&options.To, "to", 0, "the number `N` of the version, as history lists it")
	cmd.Flags().BoolVar(&options.Force, "force", false, "go ahead even if logins will fail, or an irreplaceable key is replaced")
	addDryRunFlag(cmd, &options.DryRun)
	addWaitFlag(cmd, &options.Wait)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		spec, err := a.loadSpec(source)
		if err != nil {
			return err
		}
		options.Name = args[0]
		if !cmd.Flags().Changed("to") {
			if err := a.showHistory(cmd, generator.HistoryOptions{Namespace: spec.Namespace, Name: options.Name}); err != nil {
				return err
			}
			return usageErrorf("choose one of these versions with --to N")
		}
		return a.runPass(cmd, func(ctx context.Context, g *generator.Generator) (*report.Pass, error) {
			return g.Rollback(ctx, spec, options)
		})
	}
	return cmd
}
