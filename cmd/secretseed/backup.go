package main

import (
	"context"
	"fmt"
	"slices"

	agecrypt "filippo.io/age"
	"github.com/spf13/cobra"

	"github.com/secretseed/secretseed/cmd/secretseed/internal/backupfile"
	"github.com/secretseed/secretseed/cmd/secretseed/internal/terminal"
	"github.com/secretseed/secretseed/generator"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

const s3Help = `S3 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; profiles, instance roles and
web identities are not read. Set AWS_ENDPOINT_URL for a server other than
Amazon's. AWS_SESSION_TOKEN, AWS_REGION and SSL_CERT_FILE are read too. backup
needs s3:PutObject, and restore s3:GetObject and s3:ListBucket.`

func newBackupCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup -f SPEC --recipient KEY FILE",
		Short: "Save the Secrets and their history in an encrypted file",
		Long: `Save the Secrets, whole, and their companions, encrypted with age. Any one
recipient's private key opens the backup; age's plugins are not supported.
Decrypted with the age command, it is plain Secret manifests. FILE is one of:

  PATH                  a file
  FOLDER/               a new, dated file in that folder
  s3://BUCKET/PREFIX/   a new, dated object
  -                     standard output; the report goes to standard error

A file is replaced in one step, and only if it is an age file. It is left as it is
while a random key, or a supplied one that was there, is missing from the cluster.
A dated backup is never replaced or deleted. If it lacks such a value, its name
ends in -incomplete.age, and the exit status is still 0.

` + s3Help,
		Example: `  secretseed backup -f secrets.yaml --recipient "$PUBLIC_KEY" secrets.age
  secretseed backup -f secrets.yaml --recipients-file ~/.ssh/id_ed25519.pub s3://backups/secretseed/`,
		Args: arguments("FILE"),
	}
	source := addSpecFlags(cmd)
	keys := cmd.Flags().StringArray("recipient", nil, "age or SSH public `KEY` to encrypt to (repeatable)")
	files := cmd.Flags().StringArray("recipients-file", nil, "`FILE` with one public key on each line (repeatable)")
	cmd.MarkFlagsOneRequired("recipient", "recipients-file")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		recipients, err := await(cmd.Context(), a, "reading the recipients", func() ([]agecrypt.Recipient, error) {
			recipients, err := backupfile.Recipients(*keys, *files)
			return recipients, asUsage(err)
		})
		if err != nil {
			return err
		}
		destination, err := backupfile.NewDestination(args[0], a.stdout, recipients)
		if err != nil {
			return usageError{err}
		}
		if args[0] == backupfile.Stream {
			if terminal.Is(a.stdout) {
				return usageErrorf("a backup is binary: send standard output to a file or a pipe")
			}
			a.stdout = a.stderr // The report must not mix with the backup.
		}
		spec, err := a.loadSpec(source)
		if err != nil {
			return err
		}
		return a.runPass(cmd, func(ctx context.Context, g *generator.Generator) (*report.Pass, error) {
			return a.backUp(ctx, g, spec, destination)
		})
	}
	return cmd
}

// backUp gives no report unless the backup is written: the report says "saved".
func (a *app) backUp(ctx context.Context, g *generator.Generator, spec *specs.Spec, destination *backupfile.Destination) (*report.Pass, error) {
	secrets, pass, err := g.Backup(ctx, spec)
	if err != nil {
		return nil, err
	}
	datedName, err := destination.Write(ctx, secrets, firstLost(spec, pass))
	if err != nil {
		return nil, fmt.Errorf("writing the backup: %w", err)
	}
	if datedName != "" {
		a.stderr.Say("Wrote " + terminal.Line(datedName))
	}
	return pass, nil
}

// firstLost names a key, or a Secret with random keys, of which the cluster has nothing, or is empty.
func firstLost(spec *specs.Spec, pass *report.Pass) string {
	random := func(key *specs.Key) bool { return key.Type.Random() }
	for i := range pass.Secrets {
		s := &pass.Secrets[i]
		for _, entry := range s.Entries {
			switch {
			case entry.Action != report.Waiting:
			case entry.Key != "":
				return s.Name + "/" + entry.Key
			case slices.ContainsFunc(spec.Secret(s.Name).Keys, random):
				return s.Name
			}
		}
	}
	return ""
}
