//go:build system

package chart_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

const released = "v1.2.3-test"

// build runs a program of the toolchain, with the user's Go settings and for as long as it takes.
func build(t *testing.T, dir, name string, args ...string) string {
	t.Helper()
	out, err := harness.Exec(t.Context(), dir, name, args...)
	harness.Must(t, err)
	return strings.TrimSpace(out)
}

// makeRelease returns the folder of a target's results. It leaves out -trimpath,
// under which every dependency would be compiled again.
func makeRelease(t *testing.T, args ...string) string {
	t.Helper()
	dist := t.TempDir()
	build(t, inCheckout(t, "."), "make", append([]string{"VERSION=" + released, "DIST=" + dist, "RELEASE_FLAGS="}, args...)...)
	return dist
}

// wantSeeds runs an installed binary from a folder outside the checkout.
func wantSeeds(t *testing.T, binary, version string) {
	t.Helper()
	f := harness.New(t)
	run := func(args ...string) harness.Result {
		c := f.Command(args...)
		c.Path = binary
		return c.Run().Expect(0)
	}
	run("version").Says(version)
	run("apply", "-f", f.Spec(harness.ReadFile(t, "testdata/homelab.yaml")))
	if got := len(f.List()); got != 2*6+1 {
		t.Errorf("there are %d Secrets, want 6 with their companions and the roster", got)
	}
}

func TestTheArchiveAndThePackagedChartInstallAndTellTheirVersion(t *testing.T) {
	t.Parallel()
	dist := makeRelease(t, "dist", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	name, chart := fmt.Sprintf("secretseed_1.2.3-test_%s_%s", runtime.GOOS, runtime.GOARCH), "secretseed-1.2.3-test.tgz"
	sums := harness.ReadFile(t, dist+"/checksums.txt")
	for _, file := range []string{name + ".tar.gz", chart} {
		if line := fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(harness.ReadFile(t, dist+"/"+file))), file); !strings.Contains(sums, line) {
			t.Errorf("checksums.txt lacks %s", line)
		}
	}

	home := t.TempDir()
	build(t, home, "tar", "-xzf", dist+"/"+name+".tar.gz")
	wantSeeds(t, filepath.Join(home, name, "secretseed"), "secretseed "+released+" ")

	r := newRelease(t, harness.New(t))
	r.chart = dist + "/" + chart
	r.store(oneSecret)
	r.helm("list").Run().Expect(0).Says("secretseed-1.2.3-test")
	r.helm("get", "hooks", "secretseed").Run().Expect(0).Says(repository + ":" + released)
}

// cloneOfCheckout commits the checkout's files, as they are now, to a new repository.
func cloneOfCheckout(t *testing.T) (dir string, git func(...string) string) {
	t.Helper()
	dir = t.TempDir()
	for _, path := range []string{"go.mod", "go.sum", "cmd", "generator", "internal", "specs", "manifests"} {
		build(t, dir, "cp", "-R", inCheckout(t, path), ".")
	}
	git = func(args ...string) string {
		c := system(t, "git", append([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		return strings.TrimSpace(c.Run().Expect(0).Stdout)
	}
	git("init")
	git("add", ".")
	git("commit", "-m", "Copy the checkout")
	return dir, git
}

func TestGoInstallFromACloneSeedsAndNamesItsCommit(t *testing.T) {
	t.Parallel()
	clone, git := cloneOfCheckout(t)
	bin := t.TempDir()
	// auto is Go's default, which GOFLAGS may have changed.
	build(t, clone, "env", "GOBIN="+bin, "go", "install", "-buildvcs=auto", "./cmd/secretseed")
	commit := git("rev-parse", "HEAD")
	harness.Must(t, os.RemoveAll(clone))
	wantSeeds(t, bin+"/secretseed", commit[:12])
}

func TestTheDefaultVersionSaysWhatWasBuilt(t *testing.T) {
	t.Parallel()
	clone, git := cloneOfCheckout(t)
	want := func(version string) {
		t.Helper()
		if got := build(t, clone, "manifests/release/version.sh"); got != version {
			t.Errorf("the version is %s, want %s", got, version)
		}
	}
	git("tag", "nightly")
	want("v0.0.0-g" + git("rev-parse", "--short", "HEAD"))
	git("tag", "v1.4.0")
	want("v1.4.0")
	writeFile(t, clone+"/go.sum", "")
	want("v1.4.0-dirty")
	git("commit", "-am", "Change a file")
	want("v1.4.0-1-g" + git("rev-parse", "--short", "HEAD"))
	harness.Must(t, os.RemoveAll(clone+"/.git"))
	want("v0.0.0-unknown")
}

func TestAReleaseThatCannotBeMadeSaysWhatToSet(t *testing.T) {
	t.Parallel()
	for says, args := range map[string][]string{
		"Set VERSION": {"dist", "VERSION=nightly"},
		"set BUILDER": {"image", "BUILDER="},
	} {
		cmd := exec.CommandContext(t.Context(), "make", append(args, "-C", inCheckout(t, "."), "DIST="+t.TempDir())...)
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), says) {
			t.Errorf("make %s: %v\n%s", args, err, out)
		}
	}
}
