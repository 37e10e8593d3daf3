// Package released gives tests the source, the chart and the binary of each release
// of secretseed. They are made from Git on first use, and kept in the user's cache.
//
//	command := f.Command("apply", "-f", spec)
//	command.Path, err = released.Latest.Binary()
package released

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/secretseed/secretseed/e2e/harness"
)

// Release is a released commit.
type Release string

const (
	// First has no accounts and no overlap.
	First Release = "385eba989df0d417605efbe1168b3e6342e72211"
	// Latest is the release whose commands, JSON, spec fields, chart values and metrics must keep working.
	Latest Release = "2e0cc46f72f2607b199d1e68bfadaf6c9c1bca63"
)

// All lists the releases, oldest first. What any of them stored must open.
func All() []Release { return []Release{First, Latest} }

// String returns the commit in its short form.
func (r Release) String() string { return string(r[:7]) }

// Tree returns the folder that holds the release's source. Tests share it, so they must not change it.
func (r Release) Tree() (string, error) {
	return harness.Cached("released-source-"+string(r), func(path string) error {
		root, err := harness.Root()
		if err != nil {
			return err
		}
		archive := path + ".tar"
		defer os.Remove(archive)
		if _, err := harness.Exec(context.Background(), root, "git", "archive", "--output", archive, string(r)); err != nil {
			return fmt.Errorf("read the released commit (a shallow clone needs `git fetch --unshallow`): %w", err)
		}
		if err := os.Mkdir(path, 0o755); err != nil {
			return err
		}
		_, err = harness.Exec(context.Background(), path, "tar", "-xf", archive)
		return err
	})
}

// Chart returns the folder of the release's Helm chart, inside [Release.Tree].
func (r Release) Chart() (string, error) {
	tree, err := r.Tree()
	if err != nil {
		return "", err
	}
	return filepath.Join(tree, "manifests", "chart"), nil
}

// Binary returns the path of the release's secretseed.
func (r Release) Binary() (string, error) {
	tree, err := r.Tree()
	if err != nil {
		return "", err
	}
	return harness.Cached("released-secretseed-"+string(r), func(path string) error {
		_, err := harness.Exec(context.Background(), tree, "go", "build", "-buildvcs=false", "-o", path, "./cmd/secretseed")
		return err
	})
}
