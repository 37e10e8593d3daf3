package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/secretseed/secretseed/generator"
	"github.com/secretseed/secretseed/generator/report"
)

// passFunc is a command's one call to the generator.
type passFunc func(context.Context, *generator.Generator) (*report.Pass, error)

func (a *app) newGenerator(ctx context.Context, progress *progress) (*generator.Generator, error) {
	config, err := await(ctx, a, "reading the kubeconfig", a.clusterConfig)
	if err != nil {
		return nil, err
	}
	return generator.New(config, generator.Options{Logger: a.log, Progress: progress.update, AllowExec: a.allowExec})
}

// connection is the generator of a command, and what shows its progress.
type connection struct {
	*generator.Generator
	progress *progress
}

func (a *app) newConnection(ctx context.Context) (connection, error) {
	progress := a.newProgress()
	g, err := a.newGenerator(ctx, progress)
	return connection{g, progress}, err
}

// withCluster calls work within --timeout, and shows its progress if it is slow.
// Print afterwards, when the progress bar is gone.
func (a *app) withCluster(cmd *cobra.Command, work func(context.Context, *generator.Generator) error) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	defer c.progress.finish()
	return a.explainStop(cmd.Context(), work(cmd.Context(), c.Generator))
}

// withTimeout applies --timeout.
func (a *app) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if a.timeout > 0 {
		return context.WithTimeout(ctx, a.timeout)
	}
	return ctx, func() {}
}

// explainStop adds to an error that the command was cut short, if it was.
func (a *app) explainStop(ctx context.Context, err error) error {
	if _, silent := errors.AsType[silentExit](err); err == nil || silent || ctx.Err() == nil {
		return err
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("gave up after %s (--timeout): %w", a.timeout, err)
	}
	return fmt.Errorf("interrupted: %w", err)
}

// runPass makes a pass and prints its report. The error stands for its exit status.
func (a *app) runPass(cmd *cobra.Command, call passFunc) error {
	_, err := a.reportPass(cmd, call, printPass)
	return err
}

// reportPass is runPass with a choice of text form. It also returns the report, which may be nil.
func (a *app) reportPass(cmd *cobra.Command, call passFunc, printText func(io.Writer, *report.Pass) error) (*report.Pass, error) {
	var pass *report.Pass
	err := a.withCluster(cmd, func(ctx context.Context, g *generator.Generator) (err error) {
		pass, err = call(ctx, g)
		return err
	})
	if pass == nil {
		return nil, err
	}
	a.suggester.fillPass(pass)
	if a.output == outputJSON {
		err = errors.Join(err, printJSON(a.stdout, pass))
	} else if !stoppedEmpty(pass, err) {
		err = errors.Join(err, printText(a.stdout, pass))
	}
	for _, warning := range pass.Warnings {
		a.warn(warning)
	}
	if err == nil && pass.Failed() {
		err = silentExit(exitFailed)
	}
	return pass, err
}

// stoppedEmpty reports whether a pass failed with nothing to show. Its summary would read like a success.
func stoppedEmpty(pass *report.Pass, err error) bool {
	return err != nil && !slices.ContainsFunc(pass.Secrets, func(s report.Secret) bool { return len(s.Entries)+len(s.Consumers) > 0 })
}
