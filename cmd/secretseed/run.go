package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/secretseed/secretseed/cmd/secretseed/internal/filewatch"
	"github.com/secretseed/secretseed/cmd/secretseed/internal/monitor"
	"github.com/secretseed/secretseed/generator"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// runCommand wires the loop to the spec's files, the report and the monitor.
type runCommand struct {
	*app
	source  *specFlags
	apply   *generator.ApplyOptions
	listen  string
	monitor monitor.Monitor
	// lastNotices is what the last printed report said besides its changes.
	lastNotices string
}

func newRunCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run -f SPEC",
		Short: "Apply the spec in a loop",
		Long: `Make the same pass as apply, in a loop: when a Secret or the spec's files change,
and when a rotation is due. --timeout bounds each pass. A failed pass is tried
again. If the spec turns invalid, the last good one stays in force. A report is
printed when a pass has news. SIGTERM stops the loop, with exit status 0.

Between passes it only watches the namespace's Secrets. Without the right to
watch, it makes a pass about once a minute. A blocked Secret is tried every five
minutes. Several loops may run at once, with no leader.`,
		Example: `  secretseed run -f /etc/secretseed --listen :8080`,
		Args:    arguments(),
	}
	r := &runCommand{app: a, source: addSpecFlags(cmd), apply: addApplyFlags(cmd)}
	cmd.Flags().StringVar(&r.listen, "listen", "", "serve /healthz, /readyz and /metrics on `ADDR`, such as :8080")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// Once a signal has come, whatever it cut short is no failure.
		if err := r.run(cmd.Context()); cmd.Context().Err() == nil {
			return err
		}
		return nil
	}
	return cmd
}

func (r *runCommand) run(ctx context.Context) error {
	if err := r.checkFlags(); err != nil {
		return err
	}
	files := filewatch.New(r.source.paths, r.log)
	defer files.Close()
	spec, err := r.loadSpec(r.source)
	if err != nil {
		return err
	}
	progress := r.newProgress()
	defer progress.finish()
	g, err := r.newGenerator(ctx, progress)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	if err := r.serve(ctx, group); err != nil {
		return err
	}
	updates := make(chan *specs.Spec, 1)
	group.Go(func() error { r.follow(ctx, files, updates); return nil })
	group.Go(func() error {
		return g.Run(ctx, generator.RunOptions{
			Spec: spec, Updates: updates, Apply: *r.apply, PassTimeout: r.timeout,
			AfterPass: func(pass *report.Pass, err error) { progress.finish(); r.afterPass(pass, err) },
		})
	})
	return group.Wait()
}

func (r *runCommand) checkFlags() error {
	for _, path := range r.source.paths {
		if info, err := os.Stat(path); path == "-" || (err == nil && !info.IsDir() && !info.Mode().IsRegular()) {
			return usageErrorf("run reads the spec again when it changes, so -f must name a file or a folder, and %q is neither", path)
		}
	}
	if _, _, err := net.SplitHostPort(r.listen); err != nil && r.listen != "" {
		return usageErrorf("--listen wants HOST:PORT or :PORT: %w", err)
	}
	return nil
}

// serve starts the monitor's server, if there is an address for it.
func (r *runCommand) serve(ctx context.Context, group *errgroup.Group) error {
	if r.listen == "" {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", r.listen)
	if err != nil {
		return fmt.Errorf("serving health and metrics: %w", err)
	}
	r.log.Info("serving health and metrics", "address", listener.Addr().String())
	server := &http.Server{Handler: r.monitor.Handler(), ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("serving health and metrics: %w", err)
		}
		return nil
	})
	return nil
}

// follow sends each valid new spec. Only the newest waits in the channel.
func (r *runCommand) follow(ctx context.Context, files *filewatch.Watcher, updates chan *specs.Spec) {
	for files.Next(ctx) {
		spec, err := r.loadSpec(r.source)
		if ctx.Err() != nil {
			return
		}
		r.monitor.RecordSpec(err == nil)
		if err != nil {
			r.printError(err)
			r.log.Error(nil, "the spec is invalid: the last good one stays in force")
			continue
		}
		select {
		case <-updates:
		default:
		}
		updates <- spec
	}
}

func (r *runCommand) afterPass(pass *report.Pass, err error) {
	if pass != nil {
		r.suggester.fillPass(pass)
	}
	r.monitor.RecordPass(pass, err, time.Now())
	if pass == nil || stoppedEmpty(pass, err) {
		return
	}
	notices := noticesOf(pass)
	if !pass.Changes() && notices == r.lastNotices {
		return
	}
	r.lastNotices = notices
	if r.output == outputJSON {
		err = jsonEncoder(r.stdout).Encode(pass)
	} else {
		err = printPass(r.stdout, pass)
	}
	if err != nil {
		r.log.Error(err, "cannot print the report")
	}
	for _, warning := range pass.Warnings {
		r.warn(warning)
	}
}

// noticesOf is equal for two passes that found the same things to complain of. It is never empty.
func noticesOf(pass *report.Pass) string {
	notices := fmt.Appendln(nil, pass.Namespace, pass.Warnings)
	for i := range pass.Secrets {
		for _, entry := range pass.Secrets[i].Entries {
			if !entry.Action.Writes() {
				notices = fmt.Appendln(notices, pass.Secrets[i].Name, entry)
			}
		}
	}
	return string(notices)
}
