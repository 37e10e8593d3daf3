package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/secretseed/secretseed/cmd/secretseed/internal/terminal"
	"github.com/secretseed/secretseed/generator"
	"github.com/secretseed/secretseed/generator/report"
)

// maxValueBytes is Kubernetes' limit for all the values of a Secret.
const maxValueBytes = 1 << 20

func newSetCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set -f SPEC NAME KEY",
		Short: "Supply a value from standard input",
		Long: `Supply a value from standard input: an external one, or your own for a random
key. The value that it replaces is kept in the history.

A terminal is asked for one line, without echo. From a pipe or a file, a single
line of text loses its final newline; several lines, or binary data, are stored
exactly.

A certificate and its private key must parse, and belong together. To replace
both, give either key one PEM text that holds both.

With --from-secret, give no KEY. Every random and external key that the other
Secret has under the same name is taken from there.`,
		Example: `  secretseed set -f secrets.yaml kanidm.dex client_secret
  secretseed set -f secrets.yaml github.app key < app.pem
  cat shop.crt shop.key | secretseed set -f secrets.yaml shop.tls tls.crt
  secretseed set -f secrets.yaml restic --from-secret backup/restic`,
	}
	source := addSpecFlags(cmd)
	cmd.ValidArgsFunction = a.completeNameThenKeys(source, 1)
	var options generator.SetOptions
	cmd.Flags().BoolVar(&options.Force, "force", false, "replace an irreplaceable key too, or take a value that was retired")
	addWaitFlag(cmd, &options.Wait)
	keepNewline := cmd.Flags().Bool("keep-newline", false, "store a single line with its final newline")
	from := cmd.Flags().String("from-secret", "", "take the values from the Secret `NAMESPACE/NAME`")
	cmd.MarkFlagsMutuallyExclusive("from-secret", "keep-newline")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().Changed("from-secret") {
			return arguments("NAME", "KEY")(cmd, args)
		}
		if len(args) != 1 || !strings.Contains(*from, "/") {
			return errors.New("the form is 'secretseed set -f SPEC NAME --from-secret NAMESPACE/NAME'")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if namespace, name, ok := strings.Cut(*from, "/"); ok {
			return a.setFromSecret(cmd, source, generator.SetFromSecretOptions{
				Name: args[0], FromNamespace: namespace, FromName: name, Force: options.Force, Wait: options.Wait,
			})
		}
		if source.readsStdin() {
			return usageErrorf("set reads the value from standard input, so the spec cannot come from there: give -f a file or folder")
		}
		spec, err := a.loadSpec(source)
		if err != nil {
			return err
		}
		options.Name, options.Key = args[0], args[1]
		if options.Value, err = a.readValue(cmd.Context(), options.Name+"/"+options.Key, *keepNewline); err != nil {
			return err
		}
		return a.runPass(cmd, func(ctx context.Context, g *generator.Generator) (*report.Pass, error) {
			return g.Set(ctx, spec, options)
		})
	}
	return cmd
}

func (a *app) setFromSecret(cmd *cobra.Command, source *specFlags, options generator.SetFromSecretOptions) error {
	spec, err := a.loadSpec(source)
	if err != nil {
		return err
	}
	return a.runPass(cmd, func(ctx context.Context, g *generator.Generator) (*report.Pass, error) {
		return g.SetFromSecret(ctx, spec, options)
	})
}

func (a *app) readValue(ctx context.Context, ref string, keepNewline bool) ([]byte, error) {
	var value []byte
	var err error
	if keyboard, ok := a.stdin.(*os.File); ok && terminal.Is(keyboard) {
		value, err = a.readHidden(ctx, keyboard, "Value for "+terminal.Line(ref)+" (not shown): ")
	} else {
		value, err = interruptibly(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(a.stdin, maxValueBytes+1)) })
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, fmt.Errorf("reading the value: %w", err)
	case len(bytes.Trim(value, "\r\n")) == 0:
		return nil, usageErrorf("the value is empty: give it on standard input")
	case len(value) > maxValueBytes:
		return nil, usageErrorf("the value is over 1 MiB, the most that a Secret holds")
	}
	value, note := settleNewline(value, keepNewline)
	if note != "" {
		a.stderr.Say("note: " + note)
	}
	return value, nil
}

// settleNewline drops the newline that echo adds to a password, and keeps the
// one without which a PEM file or binary data would be broken. The note says which.
func settleNewline(value []byte, keep bool) (settled []byte, note string) {
	line, ended := bytes.CutSuffix(value, []byte("\n"))
	line = bytes.TrimSuffix(line, []byte("\r"))
	switch {
	case !ended:
		return value, ""
	case keep:
		return value, "kept the trailing newline"
	case bytes.Contains(line, []byte("\n")) || !plainText(string(line)):
		return value, "kept the trailing newline, since the value is not a single line of text"
	}
	return line, "dropped the trailing newline (--keep-newline keeps it)"
}
