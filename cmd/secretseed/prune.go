package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/secretseed/secretseed/generator"
	"github.com/secretseed/secretseed/generator/report"
)

func newPruneCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prune -f SPEC [NAME...]",
		Short: "List or remove what has left the spec",
		Long: `List the Secrets and keys that this owner's spec once declared and no longer
does. With --yes, remove them; their values stay in their companion Secrets.
What is irreplaceable, or may still be read by an ExternalSecret, is refused
unless --force is given. A pending value or an overlap must end first.

A Secret that has other keys than those stays, and is no longer managed. A
login's accounts are locked, and nothing on its server is dropped. A reader that
has left the spec loses its copy, even if its pods still use that, unless it may
be the last.`,
		Example: `  secretseed prune -f secrets.yaml
  secretseed prune -f secrets.yaml old.database --yes`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	source := addSpecFlags(cmd)
	var options generator.PruneOptions
	cmd.Flags().BoolVar(&options.Yes, "yes", false, "remove what is listed")
	cmd.Flags().BoolVar(&options.Force, "force", false, "also remove what is irreplaceable or may still be read")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		spec, err := a.loadSpec(source)
		if err != nil {
			return err
		}
		options.Names = args
		pass, err := a.reportPass(cmd, func(ctx context.Context, g *generator.Generator) (*report.Pass, error) {
			return g.Prune(ctx, spec, options)
		}, printPass)
		if pass != nil && pass.DryRun && pass.Changes() && a.output == outputText {
			a.stderr.Say("note: add --yes to remove what is listed as pruned")
		}
		return err
	}
	return cmd
}
