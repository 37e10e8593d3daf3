package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// Command is a run of secretseed that has not started. Change its fields at will.
type Command struct {
	// Path is the program; empty means [Binary].
	Path string
	Args []string
	// Namespace is passed first, as -n, so a -n in Args wins. Empty passes none.
	Namespace string
	// Kubeconfig is passed as KUBECONFIG. Empty passes none.
	Kubeconfig string
	// Env is the whole environment but for KUBECONFIG: nothing is inherited.
	Env   []string
	Dir   string
	Stdin string

	t testing.TB
	// journal is nil for a command of no fixture.
	journal *journal
}

// Offline returns a command with no cluster, credentials or namespace. It starts
// no control plane. Its working and home directory is a new, empty one.
func Offline(t testing.TB, args ...string) *Command { return newCommand(t, t.TempDir(), args) }

func newCommand(t testing.TB, dir string, args []string) *Command {
	return &Command{Args: args, Env: []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}, Dir: dir, t: t}
}

// Command returns a command that runs as the fixture's user in its namespace.
func (f *Fixture) Command(args ...string) *Command {
	c := newCommand(f.t, f.Dir, args)
	c.Namespace, c.Kubeconfig, c.journal = f.Namespace, f.User.Kubeconfig, &f.journal
	return c
}

// Run runs secretseed to its end, whatever its exit status.
func (f *Fixture) Run(args ...string) Result {
	f.t.Helper()
	return f.Command(args...).Run()
}

// OK runs secretseed, and ends the test unless it exits with 0.
func (f *Fixture) OK(args ...string) Result {
	f.t.Helper()
	return f.Run(args...).Expect(0)
}

// Input sets standard input.
func (c *Command) Input(text string) *Command {
	c.Stdin = text
	return c
}

// As makes the command run as another user.
func (c *Command) As(user *User) *Command {
	c.Kubeconfig = user.Kubeconfig
	return c
}

// Via sends the command's requests through a proxy.
func (c *Command) Via(p *Proxy) *Command {
	c.Kubeconfig = p.Kubeconfig
	return c
}

// Run runs the command to its end, whatever its exit status.
func (c *Command) Run() Result {
	c.t.Helper()
	return c.Start().Wait()
}

// Start runs the command in the background, until the test ends at the latest.
// For simultaneous runs, start them all and then wait for each.
func (c *Command) Start() *Running {
	c.t.Helper()
	path, args := c.Path, c.Args
	if path == "" {
		var err error
		path, err = Binary()
		Must(c.t, err)
	}
	if c.Namespace != "" {
		args = append([]string{"-n", c.Namespace}, args...)
	}
	cmd := exec.CommandContext(context.Background(), path, args...)
	cmd.Dir, cmd.Stdin = c.Dir, strings.NewReader(c.Stdin)
	cmd.Env = append([]string{}, c.Env...) // nil would inherit ours
	if c.Kubeconfig != "" {
		cmd.Env = append(cmd.Env, "KUBECONFIG="+c.Kubeconfig)
	}
	p, err := StartProcess(cmd)
	Must(c.t, err)
	c.t.Cleanup(p.Kill)
	running := &Running{Process: p, args: slices.Clone(args), t: c.t}
	if c.journal != nil {
		c.journal.add(running)
	}
	return running
}

// Running is a command that has started.
type Running struct {
	*Process

	args []string
	t    testing.TB
}

// Wait waits for the command to end, and ends the test if it hangs.
func (r *Running) Wait() Result {
	r.t.Helper()
	select {
	case <-r.Done():
	case <-time.After(2 * Patience):
		r.Kill()
		r.t.Fatalf("killed a run that did not end: %s", r.result())
	}
	return r.result()
}

func (r *Running) result() Result {
	code := r.State().ExitCode()
	return Result{Stdout: r.Stdout(), Stderr: r.Stderr(), Code: code, args: r.args, t: r.t}
}

// Result is how a command ended. It prints as a transcript.
type Result struct {
	Stdout, Stderr string
	// Code is the exit status, or -1 after death by a signal.
	Code int

	args []string
	t    testing.TB
}

func (r Result) String() string {
	return fmt.Sprintf("%s\nexit status %d\n--- stdout\n%s--- stderr\n%s", strings.Join(r.args, " "), r.Code, r.Stdout, r.Stderr)
}

// Output returns standard output followed by standard error.
func (r Result) Output() string { return r.Stdout + r.Stderr }

// Expect ends the test unless the exit status is code.
func (r Result) Expect(code int) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("want exit status %d from: %s", code, r)
	}
	return r
}

// Says fails the test unless each text is in one of the two outputs.
func (r Result) Says(texts ...string) Result {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.Output(), text) {
			r.t.Errorf("want %q from: %s", text, r)
		}
	}
	return r
}

// JSON decodes the standard output of a command that was given -o json.
func JSON[T any](r Result) T {
	r.t.Helper()
	var decoded T
	if err := json.Unmarshal([]byte(r.Stdout), &decoded); err != nil {
		r.t.Fatalf("%v in the output of: %s", err, r)
	}
	return decoded
}
