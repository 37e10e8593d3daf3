package main

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"

	"github.com/secretseed/secretseed/cmd/secretseed/internal/terminal"
)

// app is what every command shares: the streams and the global flags.
type app struct {
	stdin  io.Reader
	stdout io.Writer
	stderr *terminal.Console
	log    logr.Logger

	kubeconfig  string
	kubeContext string
	// namespace is empty unless -n was given.
	namespace string
	timeout   time.Duration
	output    outputFormat
	verbose   bool
	allowExec bool

	// connect reads the kubeconfig when it is first called.
	connect   func() (connection, error)
	suggester suggester
	// prompting is held while the terminal's echo is off.
	prompting sync.Mutex
	// stopTimeout releases the timer of --timeout.
	stopTimeout context.CancelFunc

	// started turns true once the command line is accepted. Any earlier error is bad usage.
	started bool
}

func newApp(stdin io.Reader, stdout, stderr io.Writer) *app {
	return &app{stdin: stdin, stdout: stdout, stderr: terminal.NewConsole(stderr), output: outputText, stopTimeout: func() {}}
}

// execute runs one command line and returns its exit status.
func (a *app) execute(ctx context.Context, args []string) int {
	root := newRootCommand(a)
	root.SetArgs(args)
	refuseUnknownHelpTopics(root)
	cmd, err := root.ExecuteContextC(ctx)
	a.stopTimeout()
	if err != nil && !a.started {
		err = usageErrorf("%w\nSee '%s --help'.", err, cmd.CommandPath())
	}
	return a.exit(err)
}

func newRootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "secretseed",
		Short: "Give a Kubernetes cluster its secrets from a spec in Git",
		Long: `secretseed creates the passwords and keys that a spec lists, as Secrets in one
namespace, and rotates them on a schedule. An existing value changes only when
you ask for it.

Exit status: 0 done; 1 something failed or is blocked; 2 bad usage, or an
invalid spec or manifest; 3 ran, and has findings.`,
		Example: `  secretseed validate -f secrets.yaml
  secretseed plan -f secrets.yaml
  secretseed apply -f secrets.yaml
  secretseed get gitea.admin password`,
		Version:           currentBuild().Version,
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: a.start,
		// A Job whose arguments went missing must not count as a success.
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.stderr.Say(cmd.UsageString())
			return usageErrorf("name a command")
		},
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	a.addGlobalFlags(root)
	root.AddCommand(
		newValidateCommand(a),
		newImportCommand(a),
		newPlanCommand(a),
		newApplyCommand(a),
		newRunCommand(a),
		newStatusCommand(a),
		newGetCommand(a),
		newSetCommand(a),
		newRotateCommand(a),
		newRevokeCommand(a),
		newVerifyCommand(a),
		newHistoryCommand(a),
		newRollbackCommand(a),
		newPruneCommand(a),
		newBackupCommand(a),
		newRestoreCommand(a),
		newCheckCommand(a),
		newSchemaCommand(a),
		newVersionCommand(a),
		newCompletionCommand(a),
	)
	return root
}

// refuseUnknownHelpTopics makes `help TYPO` bad usage. Cobra would exit with 0.
func refuseUnknownHelpTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Args = func(_ *cobra.Command, topic []string) error {
			_, _, err := root.Find(topic)
			return err
		}
	}
}

func (a *app) addGlobalFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&a.kubeconfig, "kubeconfig", "", "kubeconfig `FILE` (default: $KUBECONFIG, then ~/.kube/config, then the pod's account)")
	flags.StringVar(&a.kubeContext, "context", "", "`NAME` of the kubeconfig context (default: the current one)")
	flags.StringVarP(&a.namespace, "namespace", "n", "", "`NAMESPACE` of the Secrets (default: the spec's, then global-secrets)")
	flags.DurationVar(&a.timeout, "timeout", 5*time.Minute, "give up after this `DURATION`; 0 for never")
	flags.VarP(&a.output, "output", "o", "`FORMAT` of the report: text or json; get also takes env")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "log details too")
	flags.BoolVar(&a.allowExec, "allow-exec", false, "let exec targets run the programs that the spec names")
	completeFlag(root, "output", cobra.FixedCompletions([]string{string(outputText), string(outputJSON)}, cobra.ShellCompDirectiveNoFileComp))
	completeFlag(root, "context", a.completeContexts)
}

// start checks what cobra would check only later, sets up logging, and starts the clock of --timeout.
func (a *app) start(cmd *cobra.Command, _ []string) error {
	if err := cmd.ValidateRequiredFlags(); err != nil {
		return err
	}
	if err := cmd.ValidateFlagGroups(); err != nil {
		return err
	}
	if a.output == outputEnv && cmd.Name() != "get" {
		return errors.New("-o env is only for get: want text or json")
	}
	a.started, a.suggester = true, newSuggester(cmd, a.namespace)
	a.log = newLogger(a.stderr, a.verbose)
	// For run, which has no end, --timeout bounds each pass instead.
	if cmd.Name() != "run" {
		ctx, stop := a.withTimeout(cmd.Context())
		a.stopTimeout = stop
		cmd.SetContext(ctx)
	}
	a.connect = sync.OnceValues(func() (connection, error) { return a.newConnection(cmd.Context()) })
	return a.checkClusterFlags(cmd)
}
