package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/secretseed/secretseed/cmd/secretseed/internal/terminal"
	"github.com/secretseed/secretseed/generator"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

func newCheckCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check -f SPEC [PATH...]",
		Short: "Prove that every ExternalSecret resolves",
		Long: `Prove that every ExternalSecret that reads the spec's Secrets resolves. A PATH is
a manifest, a folder of them, or - for standard input; no cluster is needed.
Kustomize overlays are built, offline. In charts and values that have not been
rendered, what is literal is judged.
With --live the objects come from the cluster, and their state is checked too.

A folder is searched, at any depth, for *.yaml, *.yml and *.json files that have
objects of External Secrets Operator. An overlay with a remote base, a chart or a
plugin is not built: pipe kustomize's output in, and --exclude its folder. A GLOB
with no slash matches a name at any depth. One with a slash starts at the folder,
and ** in it matches any number of folders.

A reference is judged if its store is named by --store, or has a manifest whose
remoteNamespace is the spec's namespace.

The exit status is 3 if there is a finding, or no reference to check.`,
		Example: `  secretseed check -f secrets.yaml . --exclude examples
  helm template apps/dex | secretseed check -f secrets.yaml --default-namespace dex -
  secretseed check -f secrets.yaml --live`,
		Args: arguments("[PATH...]"),
	}
	source := addSpecFlags(cmd)
	var options generator.CheckOptions
	live := cmd.Flags().Bool("live", false, "check the cluster's ExternalSecrets instead of manifests")
	cmd.Flags().StringArrayVar(&options.Stores, "store", nil, "`NAME` of a store that serves the Secrets; repeatable (default: global-secrets)")
	cmd.Flags().StringVar(&options.DefaultNamespace, "default-namespace", "", "`NAMESPACE` of the manifests that name none")
	cmd.Flags().StringArrayVar(&options.Exclude, "exclude", nil, "leave out the files and folders that match `GLOB`; repeatable")
	cmd.MarkFlagsMutuallyExclusive("live", "default-namespace")
	cmd.MarkFlagsMutuallyExclusive("live", "exclude")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if err := checkInputs(source, paths, *live); err != nil {
			return err
		}
		spec, err := a.loadSpec(source)
		if err != nil {
			return err
		}
		var result *report.Check
		if *live {
			err = a.withCluster(cmd, func(ctx context.Context, g *generator.Generator) (err error) {
				result, err = g.CheckLive(ctx, spec, generator.CheckLiveOptions{Stores: options.Stores})
				return err
			})
		} else {
			allowForGarbage()
			options.Paths, options.Stdin = paths, a.stdin
			result, err = await(cmd.Context(), a, "reading and checking the manifests", func() (*report.Check, error) { return generator.Check(spec, options) })
		}
		if err != nil {
			return err
		}
		return a.reportCheck(result)
	}
	return cmd
}

func checkInputs(source *specFlags, paths []string, live bool) error {
	switch {
	case live && len(paths) > 0:
		return usageErrorf("--live reads the cluster: give it no PATH")
	case !live && len(paths) == 0:
		return usageErrorf("nothing to check: name manifests, or - for standard input, or use --live")
	case source.readsStdin() && slices.Contains(paths, "-"):
		return usageErrorf("standard input can hold the spec or the manifests, not both")
	}
	return nil
}

func (a *app) reportCheck(result *report.Check) error {
	a.suggester.fillCheck(result)
	var err error
	if a.output == outputJSON {
		err = printJSON(a.stdout, result)
	} else {
		err = printCheck(a.stdout, result)
	}
	if err == nil && len(result.Findings) > 0 {
		return silentExit(exitFindings)
	}
	return err
}

// printCheck puts the warnings first, so that the end of a long log has what failed.
func printCheck(to io.Writer, result *report.Check) error {
	w := bufio.NewWriter(to)
	for _, warning := range result.Warnings {
		fmt.Fprintln(w, findingLine(warning, "warning"))
	}
	for _, finding := range result.Findings {
		fmt.Fprintln(w, findingLine(finding, ""))
	}
	printFixes(w, result.Findings)
	if len(result.Warnings)+len(result.Findings) > 0 {
		fmt.Fprintln(w)
	}
	verdict := "all resolve"
	if len(result.Findings) > 0 {
		verdict = count(len(result.Findings), "finding")
	} else if result.Unjudged > 0 {
		verdict = "those resolve"
	}
	if result.Unjudged > 0 {
		verdict += fmt.Sprintf(", %d more not judged", result.Unjudged)
	}
	if len(result.Warnings) > 0 {
		verdict += ", " + count(len(result.Warnings), "warning")
	}
	fmt.Fprintf(w, "%s in %s: %s\n", count(result.References, "reference"), count(result.Consumers, "consumer"), verdict)
	return w.Flush()
}

func findingLine(f report.Finding, label string) string {
	parts := []string{specs.Position{File: f.File, Line: f.Line}.String(), label, "", f.Message}
	if f.Object != (report.Object{}) {
		parts[2] = f.Object.String()
	}
	if f.Nearest != "" {
		parts[3] += fmt.Sprintf(" (did you mean %q?)", f.Nearest)
	}
	return terminal.Line(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": "))
}

func printFixes(w io.Writer, findings []report.Finding) {
	printed := map[string]bool{}
	for _, f := range findings {
		if f.Fix == "" || printed[f.Fix] {
			continue
		}
		if len(printed) == 0 {
			fmt.Fprint(w, "\nIf the manifests have the names right, add these lines to the spec. Leave out\ntype and hint only for a value that no other system issues.\n\n")
		}
		printed[f.Fix] = true
		fmt.Fprintln(w, terminal.Lines(strings.TrimSuffix(f.Fix, "\n")))
	}
}
