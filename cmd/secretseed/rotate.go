package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/secretseed/secretseed/generator"
	"github.com/secretseed/secretseed/generator/report"
)

func newRotateCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rotate -f SPEC NAME [KEY...]",
		Short: "Replace random values now",
		Long: `Replace a Secret's random values now, with or without a schedule. The old ones
are kept in the history. A key with "rotate: false" is replaced only if it is
named, and an irreplaceable one only if it is named and --force is given.

--all ends by listing what it has left as it was, and so what anyone who knew the
old values still knows.`,
		Example: `  secretseed rotate -f secrets.yaml gitea.admin --wait
  secretseed rotate -f secrets.yaml gitea.admin password
  secretseed rotate -f secrets.yaml --all --dry-run
  secretseed rotate -f secrets.yaml --all -l team=shop`,
	}
	source := addPassSpecFlags(cmd)
	cmd.ValidArgsFunction = a.completeNameThenKeys(source, anyNumber)
	var options generator.RotateOptions
	cmd.Flags().BoolVar(&options.All, "all", false, "rotate every Secret of the spec, instead of NAME")
	cmd.Flags().StringVarP(&options.Selector, "selector", "l", "", "with --all, only the Secrets whose labels match `SELECTOR`, as in kubectl")
	cmd.Flags().BoolVar(&options.Force, "force", false, "go ahead even if logins will fail, or a key that is named is irreplaceable")
	cmd.Flags().BoolVar(&options.Abandon, "abandon", false, "retire a pending value to the history, instead of rotating")
	addDryRunFlag(cmd, &options.DryRun)
	addWaitFlag(cmd, &options.Wait)
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if options.All == (len(args) > 0) {
			return errors.New("give either the NAME of a Secret or --all")
		}
		// An unset shell variable must not widen the rotation to everything.
		if cmd.Flags().Changed("selector") && strings.TrimSpace(options.Selector) == "" {
			return errors.New("--selector is empty: give it a value, or leave it out")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		spec, err := a.loadSpec(source)
		if err != nil {
			return err
		}
		if !options.All {
			options.Name, options.Keys = args[0], args[1:]
		}
		return a.runPass(cmd, func(ctx context.Context, g *generator.Generator) (*report.Pass, error) {
			return g.Rotate(ctx, spec, options)
		})
	}
	return cmd
}
