package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/secretseed/secretseed/cmd/secretseed/internal/terminal"
	"github.com/secretseed/secretseed/generator"
	"github.com/secretseed/secretseed/generator/report"
)

func newImportCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import [NAME...]",
		Short: "Print a spec for the Secrets that a namespace already has",
		Long: `Print a spec for the Secrets that a namespace already has. It holds no value, and
applying it changes none. Nothing is written to the cluster.

Every key is external, so that it is never made up or rotated, unless --generated
matches it. Such a key gets the type and size of the value that it has, so the
spec shows a password's length. One of under 12 characters gets 32 at its next
rotation. What cannot be made at random, such as a URL, a hash or a PIN, stays
external. Add "irreplaceable: true" yourself to a key that encrypts data.

Companions, Helm's releases, service accounts' tokens and other controllers'
Secrets are skipped, and listed on standard error. Another controller's Secret is
imported if you name it.`,
		Example: `  secretseed import -n shop > secrets.yaml
  secretseed import -n shop --generated '*/password' --generated 'session/*'
  secretseed import -n shop stripe | secretseed plan -f - --adopt-only`,
		Args:              arguments("[NAME...]"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var options generator.ImportOptions
	cmd.Flags().StringArrayVar(&options.Generated, "generated", nil, "declare the keys that match `SECRET/KEY`, a glob, as random ones; repeatable")
	cmd.Flags().StringVar(&options.Owner, "owner", "", "`NAME` that tells apart specs sharing a namespace (default: \"default\")")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		options.Namespace, options.Names = a.namespaceOrDefault(), names
		var result *report.Import
		err := a.withCluster(cmd, func(ctx context.Context, g *generator.Generator) (err error) {
			result, err = g.Import(ctx, options)
			return err
		})
		if err != nil {
			return err
		}
		return a.reportImport(result)
	}
	return cmd
}

// reportImport keeps standard output for the spec alone.
func (a *app) reportImport(result *report.Import) (err error) {
	if a.output == outputJSON {
		err = printJSON(a.stdout, result)
	} else {
		_, err = io.WriteString(a.stdout, result.Spec)
		a.printSkipped(result.Skipped)
	}
	for _, warning := range result.Warnings {
		a.warn(warning)
	}
	if err == nil && len(result.Secrets) == 0 {
		return fmt.Errorf("namespace %s has no Secret to import; name another with -n", result.Namespace)
	}
	return err
}

// printSkipped writes a line for each reason.
func (a *app) printSkipped(skipped []report.Skipped) {
	var reasons []string
	names := map[string][]string{}
	for _, s := range skipped {
		if names[s.Why] == nil {
			reasons = append(reasons, s.Why)
		}
		names[s.Why] = append(names[s.Why], s.Name)
	}
	for _, why := range reasons {
		a.stderr.Say(terminal.Line(fmt.Sprintf("skipped %s: %s", strings.Join(names[why], ", "), why)))
	}
}
