package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/secretseed/secretseed/cmd/secretseed/internal/terminal"
	"github.com/secretseed/secretseed/specs"
)

// specFlags say where a command's spec is.
type specFlags struct {
	// cmd is the command that has the flags.
	cmd   *cobra.Command
	paths []string
	owner string
	// listEarly is set by a command that goes on to list the Secrets.
	listEarly bool
}

func addSpecFlags(cmd *cobra.Command) *specFlags {
	source := &specFlags{cmd: cmd}
	cmd.Flags().StringArrayVarP(&source.paths, "filename", "f", nil, "the `SPEC`: a file, a folder, or - for standard input; repeatable")
	cmd.Flags().StringVar(&source.owner, "owner", "", "`NAME` that tells apart specs sharing a namespace (default: the spec's, then \"default\")")
	completeFlag(cmd, "filename", cobra.FixedCompletions([]string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt))
	return source
}

// addPassSpecFlags is addSpecFlags for a command that makes one pass, which can begin while the spec is read.
func addPassSpecFlags(cmd *cobra.Command) *specFlags {
	source := addSpecFlags(cmd)
	source.listEarly = true
	return source
}

func (s *specFlags) readsStdin() bool { return slices.Contains(s.paths, "-") }

// loadSpec reads the spec and prints its warnings. A spec that cannot be read means exit status 2.
func (a *app) loadSpec(source *specFlags) (*specs.Spec, error) {
	spec, err := a.readSpec(source)
	if err != nil {
		return nil, err
	}
	saveMemory(len(spec.Secrets))
	for _, warning := range spec.Warnings {
		a.stderr.Say(terminal.Line(warning.String()))
	}
	return spec, nil
}

func (a *app) readSpec(source *specFlags) (*specs.Spec, error) {
	if len(source.paths) == 0 {
		return nil, usageErrorf("no spec: name a file or folder with -f")
	}
	return await(source.cmd.Context(), a, "reading the spec", func() (*specs.Spec, error) {
		options := specs.LoadOptions{Paths: source.paths, Stdin: a.stdin, Namespace: a.namespace, Owner: source.owner}
		if source.listEarly {
			options.Long = func(namespace, owner string) {
				// withCluster reports an error, if the spec turns out to be valid.
				if c, err := a.connect(); err == nil {
					c.ListEarly(source.cmd.Context(), namespace, owner)
				}
			}
		}
		spec, err := specs.Load(options)
		return spec, asUsage(err)
	})
}

func (a *app) printProblems(problems specs.Problems) {
	faults := 0
	for _, problem := range problems {
		a.stderr.Say(terminal.Line(problem.String()))
		if !problem.Warning {
			faults++
		}
	}
	a.stderr.Say("error: the spec has " + count(faults, "problem"))
}
