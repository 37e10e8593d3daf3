// Package compat_test holds this checkout to the promises in
// docs/reference/compatibility.md, by comparing it with the released commits.
package compat_test

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/postgres"
	"github.com/secretseed/secretseed/e2e/released"
)

// database is shared. Each test has a role of its own.
var database *postgres.Server

func TestMain(m *testing.M) { postgres.Main(m, &database) }

// build is one version of secretseed: its source, its chart and its binary.
type build struct {
	tree, chart, binary func() (string, error)
}

var (
	release = buildOf(released.Latest)
	today   = build{harness.Root, todaysChart, harness.Binary}
)

func buildOf(r released.Release) build { return build{r.Tree, r.Chart, r.Binary} }

func todaysChart() (string, error) {
	root, err := harness.Root()
	return filepath.Join(root, "manifests", "chart"), err
}

// chartPath returns the path of a file or folder in the build's chart.
func (b build) chartPath(t *testing.T, name string) string {
	t.Helper()
	chart, err := b.chart()
	harness.Must(t, err)
	return filepath.Join(chart, name)
}

// path returns the path of a file or folder in the build's source.
func (b build) path(t *testing.T, name string) string {
	t.Helper()
	tree, err := b.tree()
	harness.Must(t, err)
	return filepath.Join(tree, name)
}

// runs gives a command the build's binary.
func (b build) runs(t *testing.T, command *harness.Command) *harness.Command {
	t.Helper()
	var err error
	command.Path, err = b.binary()
	harness.Must(t, err)
	return command
}

// run runs a command with the build's binary, whatever its exit status.
func (b build) run(t *testing.T, command *harness.Command) harness.Result {
	t.Helper()
	return b.runs(t, command).Run()
}

// offline returns what a command that needs no cluster prints.
func (b build) offline(t *testing.T, args ...string) string {
	t.Helper()
	return b.run(t, harness.Offline(t, args...)).Expect(0).Stdout
}

// facts is a set of statements about a build, such as "apply has --wait".
type facts map[string]bool

func (f facts) sorted() []string { return slices.Sorted(maps.Keys(f)) }

// announced has a part of each fact that has ended on purpose. CHANGELOG.md must give its upgrade step.
var announced = []string{
	"workloads.enabled defaults to false",
	"workloads.restartWithoutPolicy",
}

func isAnnounced(fact string) bool {
	return slices.ContainsFunc(announced, func(part string) bool { return strings.Contains(fact, part) })
}

// expectKept fails the test for each fact of the release that is not true today, unless that is announced.
// The release must have the example, which shows that its facts were read properly.
func expectKept(t *testing.T, then, now facts, example string) {
	t.Helper()
	if !then[example] {
		t.Fatalf("%q is not among the facts read from the release: %q", example, then.sorted())
	}
	for _, fact := range then.sorted() {
		if !now[fact] && !isAnnounced(fact) {
			t.Errorf("true of the release, but not today: %s", fact)
		}
	}
}
