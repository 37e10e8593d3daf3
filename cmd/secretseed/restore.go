package main

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	agecrypt "filippo.io/age"
	"github.com/spf13/cobra"

	"github.com/secretseed/secretseed/cmd/secretseed/internal/backupfile"
	"github.com/secretseed/secretseed/cmd/secretseed/internal/terminal"
	"github.com/secretseed/secretseed/generator"
	"github.com/secretseed/secretseed/generator/report"
)

func newRestoreCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore --identity KEYFILE FILE [NAME...]",
		Short: "Put back Secrets from a backup",
		Long: `Put back what the cluster lacks from a backup: all of it, or the named Secrets.
They go to the namespace that -n names. Without -n, only a backup of
global-secrets is restored. A key whose value differs is named and left alone,
and the exit status is 1. Even --overwrite does not publish a value that has been
replaced since, or one that is older than a consumer's copy.

No target is called, and the rotation clocks start again. The whole file is
checked before anything is written.

FILE may be - for standard input, or s3://BUCKET/KEY. A folder or an S3 prefix
that ends with / stands for the newest dated backup in it. If that one is dated
in the future, lacks a value, or was made after the values had been seeded anew,
restore lists the choices and exits with 2. Values count as seeded anew if two or
more Secrets, or the only one, were lost and made again between two backups. If
that was deliberate, back up to a new folder.

With no backup, -f SPEC --from-consumers puts back missing keys from the copies
that External Secrets Operator made of them. It reads those with your own rights,
and takes a key only from plain copies that all agree. Run it before or after
restoring a backup: either way you get the newest values, and the history.

` + s3Help,
		Example: `  secretseed restore --identity key.txt secrets.age --dry-run
  secretseed restore --identity ~/.ssh/id_ed25519 secrets.age postgres.app --overwrite
  secretseed restore --identity key.txt s3://backups/secretseed/
  secretseed restore -f secrets.yaml --from-consumers`,
	}
	var options generator.RestoreOptions
	files := cmd.Flags().StringArray("identity", nil, "`KEYFILE` with an age identity or an SSH private key (repeatable)")
	source := addSpecFlags(cmd)
	fromConsumers := cmd.Flags().Bool("from-consumers", false, "take the values from the consumers' copies, instead of FILE")
	cmd.Flags().BoolVar(&options.Overwrite, "overwrite", false, "replace values that differ, and keep them in the history")
	addDryRunFlag(cmd, &options.DryRun)
	cmd.MarkFlagsOneRequired("identity", "from-consumers")
	cmd.MarkFlagsRequiredTogether("from-consumers", "filename")
	cmd.MarkFlagsMutuallyExclusive("from-consumers", "identity")
	cmd.MarkFlagsMutuallyExclusive("from-consumers", "overwrite")
	cmd.MarkFlagsMutuallyExclusive("identity", "owner")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *fromConsumers {
			return nil
		}
		return arguments("FILE", "[NAME...]")(cmd, args)
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if *fromConsumers {
			return a.restoreFromConsumers(cmd, source, generator.RestoreFromConsumersOptions{Names: args, DryRun: options.DryRun})
		}
		backup, err := a.readBackup(cmd.Context(), args[0], *files)
		if err != nil {
			return err
		}
		options.Namespace, options.Names = a.namespaceOrDefault(), args[1:]
		// Anyone with the public key can make a backup, so the file never decides where it is written.
		if a.namespace == "" && backup.Namespace != options.Namespace {
			return usageErrorf("%s is a backup of namespace %s, not of %s: add -n %[2]s to restore it there", backup.Source, backup.Namespace, options.Namespace)
		}
		a.announceRestore(describeBackup(backup), options.Namespace, options.DryRun)
		return a.runPass(cmd, func(ctx context.Context, g *generator.Generator) (*report.Pass, error) {
			return g.Restore(ctx, backup.Secrets, options)
		})
	}
	return cmd
}

func (a *app) restoreFromConsumers(cmd *cobra.Command, source *specFlags, options generator.RestoreFromConsumersOptions) error {
	spec, err := a.loadSpec(source)
	if err != nil {
		return err
	}
	a.announceRestore("the consumers' copies", spec.Namespace, options.DryRun)
	return a.runPass(cmd, func(ctx context.Context, g *generator.Generator) (*report.Pass, error) {
		return g.RestoreFromConsumers(ctx, spec, options)
	})
}

func (a *app) announceRestore(source, namespace string, dryRun bool) {
	verb := "Restoring"
	if dryRun {
		verb = "Would restore"
	}
	a.stderr.Say(terminal.Line(verb + " into namespace " + namespace + " from " + source))
}

// describeBackup gives a backup's name, its namespace and its date. Only a dated name says when it was made.
func describeBackup(backup backupfile.Backup) string {
	text := backup.Source + ", a backup of " + backup.Namespace
	if !backup.Made.IsZero() {
		return text + " made " + moment(backup.Made, time.UTC)
	}
	if changed := generator.LastChange(backup.Secrets); !changed.IsZero() {
		return text + " whose newest value is from " + moment(changed, time.UTC)
	}
	return text + " with no date"
}

// readBackup fetches a backup within --timeout, and decrypts it.
func (a *app) readBackup(ctx context.Context, location string, identityFiles []string) (backupfile.Backup, error) {
	identities, err := await(ctx, a, "reading the identities", func() ([]agecrypt.Identity, error) {
		identities, err := backupfile.Identities(identityFiles, func(path string) ([]byte, error) { return a.askPassphrase(ctx, path) })
		return identities, asUsage(err)
	})
	// A prompt that was cut short must first turn the terminal's echo on again.
	a.prompting.Lock()
	defer a.prompting.Unlock()
	if err != nil {
		return backupfile.Backup{}, err
	}
	reader := backupfile.Reader{Stdin: a.stdin, Identities: identities, Namespace: a.namespaceOrDefault(), Compare: generator.CompareBackups}
	backup, err := a.fetchBackup(ctx, reader, location)
	if err != nil {
		return backupfile.Backup{}, err
	}
	if len(backup.Unreadable) > 0 {
		a.warn("earlier backups could not be read, so the values may have been seeded anew since them: " + backup.Unreadable[0].Error())
	}
	return backup, nil
}

// fetchBackup lets a request to S3 end by itself, since its error says why it took so long.
func (a *app) fetchBackup(ctx context.Context, reader backupfile.Reader, location string) (backupfile.Backup, error) {
	read := func() (backupfile.Backup, error) {
		backup, err := reader.Read(ctx, location)
		if _, inTransfer := errors.AsType[backupfile.TransferError](err); inTransfer {
			return backup, a.explainStop(ctx, err)
		}
		return backup, asUsage(err)
	}
	if strings.HasPrefix(location, "s3://") {
		return read()
	}
	return await(ctx, a, "reading the backup", read)
}

func (a *app) askPassphrase(ctx context.Context, path string) ([]byte, error) {
	keyboard, ok := a.stdin.(*os.File)
	if !ok || !terminal.Is(keyboard) {
		return nil, errors.New("it has a passphrase, and there is no terminal on which to ask for it")
	}
	return a.readHidden(ctx, keyboard, "Passphrase for "+terminal.Line(path)+": ")
}
