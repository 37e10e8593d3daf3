package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/secretseed/secretseed/cmd/secretseed/internal/terminal"
	"github.com/secretseed/secretseed/generator"
	"github.com/secretseed/secretseed/generator/report"
)

func newStatusCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status -f SPEC",
		Short: "Show each Secret's state, age, next rotation and consumers",
		Long: `Show each Secret's state, the age of its newest value, its next rotation and its
consumers. Nothing is written and no value is shown. The exit status is 1 if a
Secret is blocked or refused; one that is only missing, waiting or due leaves it 0.

--keys shows a row for each key instead, oldest first. With --exit-code, the exit
status is 3 for any of these, unless a Secret is blocked or has failed:

  too old      a value is older than its maxAge
  expiring     a certificate ends within 30 days, and no pass will renew it
  overdue      a scheduled rotation should have been made over an hour ago
  refused      the service does not accept the published password
  unverified   that password has never logged in, or the last try got no answer
  stuck        an old value is still valid a day after its overlap has passed

--tree says how each workload comes to use a new value. What it says of Reloader
goes by Reloader's default annotations: it cannot tell whether Reloader runs.`,
		Example: `  secretseed status -f secrets.yaml
  secretseed status -f secrets.yaml --tree
  secretseed status -f secrets.yaml --keys --exit-code`,
		Args: arguments(),
	}
	source := addPassSpecFlags(cmd)
	var options generator.StatusOptions
	cmd.Flags().BoolVar(&options.Tree, "tree", false, "show the way from each Secret to the workloads that use it")
	cmd.Flags().BoolVar(&options.Keys, "keys", false, "show each key's age, expiry and last proof, oldest first")
	exitCode := cmd.Flags().Bool("exit-code", false, "exit with 3 if anything is overdue, too old, expiring, refused, unverified or stuck")
	cmd.MarkFlagsMutuallyExclusive("tree", "keys")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		spec, err := a.loadSpec(source)
		if err != nil {
			return err
		}
		printText := func(w io.Writer, pass *report.Pass) error { return printStatus(w, pass, time.Now()) }
		if options.Tree {
			printText = printTree
		} else if options.Keys {
			printText = func(w io.Writer, pass *report.Pass) error { return printKeys(w, pass, time.Now()) }
		}
		pass, err := a.reportPass(cmd, func(ctx context.Context, g *generator.Generator) (*report.Pass, error) {
			return g.Status(ctx, spec, options)
		}, printText)
		if *exitCode && (err == nil || errors.Is(err, silentExit(exitFailed))) && pass.NeedsAttention() && !slices.ContainsFunc(pass.Secrets, isBroken) {
			return silentExit(exitFindings)
		}
		return err
	}
	return cmd
}

func isBroken(s report.Secret) bool {
	return s.State == report.StateBlocked || s.State == report.StateFailed
}

var stateColors = map[string]terminal.Color{
	string(report.StateReady):       terminal.Green,
	string(report.StateUnverified):  terminal.Yellow,
	string(report.StateWaiting):     terminal.Yellow,
	string(report.StateMissing):     terminal.Yellow,
	string(report.StateOutdated):    terminal.Yellow,
	string(report.StateDue):         terminal.Yellow,
	string(report.StatePending):     terminal.Yellow,
	string(report.StateOverlapping): terminal.Yellow,
	string(report.StateUndeclared):  terminal.Yellow,
	string(report.StateBlocked):     terminal.Red,
	string(report.StateRefused):     terminal.Red,
	string(report.StateFailed):      terminal.Red,
}

// printStatus writes a row for each Secret, and one more for each further note on it.
func printStatus(w io.Writer, pass *report.Pass, now time.Time) error {
	table := terminal.NewTable("SECRET", "STATE", "AGE", "NEXT ROTATION", "CONSUMERS", "NOTES")
	table.Colors, table.ColorColumn = stateColors, 1
	counts := map[string]int{}
	for i := range pass.Secrets {
		s := &pass.Secrets[i]
		counts[string(s.State)]++
		notes := statusNotes(s, now)
		if len(notes) == 0 {
			notes = []string{""}
		}
		table.Add(s.Name, string(s.State), age(s.Changed, now), moment(s.NextRotation, now.Location()), consumerTally(s.Consumers), notes[0])
		for _, note := range notes[1:] {
			table.Add("", "", "", "", "", note)
		}
	}
	return printTable(w, table, cmp.Or(tally(counts, string(report.StateReady)), "no Secrets")+unmanagedNote(pass))
}

// unmanagedNote is a further line of a summary, or is empty.
func unmanagedNote(pass *report.Pass) string {
	if pass.Unmanaged == 0 {
		return ""
	}
	return fmt.Sprintf("\nno spec covers %s in %s; `import` prints one", count(pass.Unmanaged, "other Secret"), pass.Namespace)
}

// alarms are the reasons for `status --exit-code` that no state or entry spells out.
func alarms(s *report.Secret) []string {
	var found []string
	if s.Overdue {
		found = append(found, "its rotation is overdue")
	}
	if s.Overlap != nil && s.Overlap.Stuck {
		found = append(found, "its overlap is stuck")
	}
	return found
}

func statusNotes(s *report.Secret, now time.Time) []string {
	var notes []string
	if l := s.Login; l != nil && l.Account != "" {
		notes = append(notes, fmt.Sprintf("%s access to %s on %s, as %s", l.Access, l.Database, l.Server, l.Account))
	}
	if s.Pending != nil {
		notes = append(notes, pendingNote(s.Pending, now))
	}
	for _, entry := range s.Entries {
		switch {
		case s.Pending != nil && s.Pending.LastError != "" && strings.Contains(entry.Why, s.Pending.LastError):
			// The first note has said that.
		case entry.Action == report.Revoked:
			notes = append(notes, "the next `apply` ends the overlap: "+entry.Why)
		case entry.Key == "":
			notes = append(notes, entry.Why)
		default:
			notes = append(notes, entry.Key+": "+entry.Why)
		}
	}
	return slices.Concat(notes, alarms(s), workloadNotes(s.Workloads))
}

func pendingNote(pending *report.PendingValue, now time.Time) string {
	note := fmt.Sprintf("%s: a new value has been pending for %s", strings.Join(pending.Keys, ", "), age(pending.Since, now))
	if pending.RetryAt.After(now) {
		note += "; next try in " + duration.HumanDuration(pending.RetryAt.Sub(now))
	}
	if pending.LastError != "" {
		note += "; last error: " + pending.LastError
	}
	return note
}

func consumerTally(consumers []report.Consumer) string {
	counts := map[string]int{}
	for i := range consumers {
		counts[string(consumers[i].State)]++
	}
	return cmp.Or(tally(counts, "synced"), "-")
}

// age is as kubectl shows it. A time ahead of this machine's clock counts as now.
func age(since, now time.Time) string {
	if since.IsZero() {
		return "-"
	}
	return duration.HumanDuration(max(0, now.Sub(since)))
}

func moment(t time.Time, zone *time.Location) string {
	if t.IsZero() {
		return "-"
	}
	return t.In(zone).Format("2006-01-02 15:04 MST")
}
