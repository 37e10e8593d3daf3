package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/secretseed/secretseed/cmd/secretseed/internal/terminal"
	"github.com/secretseed/secretseed/generator"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/internal/yamldoc"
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
exactly. Text in UTF-16, or with a byte-order mark, is stored as plain UTF-8.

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
	cmd.Flags().BoolVar(&options.Force, "force", false, "go ahead even if logins will fail, the key is irreplaceable, or the value was retired")
	addWaitFlag(cmd, &options.Wait)
	var form valueForm
	cmd.Flags().BoolVar(&form.keepNewline, "keep-newline", false, "store a single line with its final newline")
	cmd.Flags().BoolVar(&form.binary, "binary", false, "store the input byte for byte, even if it looks like text")
	from := cmd.Flags().String("from-secret", "", "take the values from the Secret `NAMESPACE/NAME`")
	cmd.MarkFlagsMutuallyExclusive("from-secret", "keep-newline")
	cmd.MarkFlagsMutuallyExclusive("from-secret", "binary")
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
		if options.Value, err = a.readValue(cmd.Context(), options.Name+"/"+options.Key, form); err != nil {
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

// valueForm says how much of the input is the value.
type valueForm struct{ keepNewline, binary bool }

func (a *app) readValue(ctx context.Context, ref string, form valueForm) ([]byte, error) {
	var value []byte
	var err error
	if keyboard, ok := a.stdin.(*os.File); ok && terminal.Is(keyboard) {
		value, err = a.readHidden(ctx, keyboard, "Value for "+terminal.Line(ref)+" (not shown): ")
	} else {
		value, err = await(ctx, a, "waiting for standard input to end", func() ([]byte, error) { return io.ReadAll(io.LimitReader(a.stdin, maxValueBytes+1)) })
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, fmt.Errorf("reading the value: %w", err)
	case len(value) > maxValueBytes:
		return nil, usageErrorf("the value is over 1 MiB, the most that a Secret holds")
	}
	var encodingNote, newlineNote, spaceNote string
	if !form.binary {
		value, encodingNote = settleEncoding(value)
		spaceNote = noteStraySpace(value)
		value, newlineNote = settleNewline(value, form.keepNewline)
	}
	if len(bytes.Trim(value, "\r\n")) == 0 {
		return nil, usageErrorf("the value is empty: give it on standard input")
	}
	for _, note := range []string{encodingNote, newlineNote, spaceNote} {
		if note != "" {
			a.stderr.Say("note: " + note)
		}
	}
	return value, nil
}

// settleEncoding turns text into plain UTF-8, and leaves binary data that merely starts like text. The note says which.
func settleEncoding(value []byte) (settled []byte, note string) {
	decoded := yamldoc.Decode(value)
	// Random bytes often pass for Chinese in UTF-16, but seldom with an ASCII character among them.
	likely := decoded.From != yamldoc.UTF16 || len(decoded.Text) == 0 || bytes.ContainsFunc(decoded.Text, func(r rune) bool { return r < utf8.RuneSelf })
	switch {
	case decoded.From == "":
		return value, ""
	case decoded.Damaged || !likely || !plainText(string(decoded.Text)):
		return value, "took the value for binary data, although it starts like " + decoded.From + ": if it is text, save it as plain UTF-8 and set it again"
	}
	return decoded.Text, "converted the value from " + decoded.From + " to plain UTF-8 (--binary stores it as it is)"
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

// noteStraySpace points out what a paste, an editor or cmd.exe's echo leaves around a single line of text.
func noteStraySpace(value []byte) string {
	text := string(value)
	line := strings.TrimSpace(text)
	if strings.Contains(line, "\n") || !plainText(line) || slices.Contains([]string{line, line + "\n", line + "\r\n"}, text) {
		return ""
	}
	return "kept the spaces or blank lines around the value: if they are no part of it, set it again without them"
}
