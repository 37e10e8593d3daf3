// Bench times secretseed beside its baselines on a real control plane, and prints
// a Markdown table. docs/reference/performance.md explains each row.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

// group is rows that share their set-up.
type group struct {
	name    string
	repeats int
	measure func(*bench, context.Context) ([]row, error)
}

// Long rows vary less, and repeat less.
var groups = []group{
	{"create", 3, (*bench).create},
	{"small", 3, (*bench).small},
	{"rotate", 5, (*bench).rotate},
	{"roles", 2, (*bench).roles},
	{"noop", 9, (*bench).noop},
	{"targets", 5, (*bench).targets},
	{"hashes", 9, (*bench).hashes},
	{"certificates", 9, (*bench).certificates},
	{"holders", 5, (*bench).holders},
	{"check", 5, (*bench).check},
	{"memory", 3, (*bench).memory},
	{"largest", 3, (*bench).largest},
	{"install", 1, (*bench).install},
	{"eso", 1, (*bench).againstOperator},
	{"consumers", 5, (*bench).consumers},
	{"readers", 2, (*bench).readers},
	{"revoke", 5, (*bench).revoke},
	{"logins", 3, (*bench).logins},
}

func main() {
	log.SetFlags(log.Ltime)
	rows := flag.String("rows", strings.Join(groupNames(), ","), "the groups of rows to measure, with commas")
	repeats := flag.Uint("repeats", 0, "how often to measure each row (default: 1 to 9 times, by its length)")
	flag.Parse()
	chosen, err := choose(*rows)
	if err == nil && flag.NArg() > 0 {
		err = fmt.Errorf("unexpected argument %q: name rows with -rows", flag.Arg(0))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	if err := run(chosen, int(*repeats)); err != nil {
		log.Fatal(err)
	}
}

func groupNames() []string {
	var names []string
	for _, g := range groups {
		names = append(names, g.name)
	}
	return names
}

func choose(list string) ([]group, error) {
	var chosen []group
	for name := range strings.SplitSeq(list, ",") {
		i := slices.Index(groupNames(), strings.TrimSpace(name))
		if i < 0 {
			return nil, fmt.Errorf("no rows are named %q; choose from %s", name, strings.Join(groupNames(), ", "))
		}
		chosen = append(chosen, groups[i])
	}
	return chosen, nil
}

// run prints the rows that it could measure, even if others failed.
func run(chosen []group, repeats int) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	machine := describeMachine(ctx)
	b, err := newBench(ctx)
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	var table []row
	var failures error
	for _, g := range chosen {
		b.repeats = cmp.Or(repeats, g.repeats)
		log.Printf("%s, %d times", g.name, b.repeats)
		rows, err := g.measure(b, ctx)
		table = append(table, rows...)
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", g.name, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	printTable(os.Stdout, table)
	fmt.Printf("\n%s\n", machine)
	return failures
}
