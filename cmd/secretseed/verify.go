package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/secretseed/secretseed/generator"
	"github.com/secretseed/secretseed/generator/report"
)

func newVerifyCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify -f SPEC [NAME...]",
		Short: "Log in with each published password",
		Long: `Log in on each Secret's target with the published value, and record the answer.
On a database, also log in as the target's admin, if it has one. For a login, also
check its accounts and their rights, and make again what has gone missing.
The exit status is 3 if a service refuses a value. Otherwise it is 1 if a service
could not be asked, the admin cannot log in, or a new value is pending.

--repair has the target's admin set the published value where it is refused.
Anything that uses the password that the service had is then locked out.`,
		Example: `  secretseed verify -f secrets.yaml
  secretseed verify -f secrets.yaml postgres.app --repair`,
		Args: arguments("[NAME...]"),
	}
	source := addSpecFlags(cmd)
	cmd.ValidArgsFunction = a.completeNameThenKeys(source, 0)
	var options generator.VerifyOptions
	cmd.Flags().BoolVar(&options.Repair, "repair", false, "have the admin set the published value where it is refused")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		spec, err := a.loadSpec(source)
		if err != nil {
			return err
		}
		options.Names = args
		pass, err := a.reportPass(cmd, func(ctx context.Context, g *generator.Generator) (*report.Pass, error) {
			return g.Verify(ctx, spec, options)
		}, printPass)
		refused := func(s report.Secret) bool { return s.State == report.StateRefused }
		if errors.Is(err, silentExit(exitFailed)) && slices.ContainsFunc(pass.Secrets, refused) {
			return silentExit(exitFindings)
		}
		return err
	}
	return cmd
}
