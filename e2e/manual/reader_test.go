package manual_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

const checkout = "../../"

var update = flag.Bool("update", false, "write what the commands print into the pages")

var (
	prompt = regexp.MustCompile(`(?m)^\$ `)
	// progress matches what a command logs when a busy machine makes it slow.
	progress = regexp.MustCompile(`(?m)^time=\S+ level=INFO .*\n`)
	// varying matches what differs from run to run: times, ages, a backup's name, and whether ESO has
	// tried a sync yet. A number of days is from a spec, and is compared.
	varying = regexp.MustCompile(`secretseed-\S+\.age|\b(refreshing|failing)\b|\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)? ?[A-Z]+|\b(\d+[smh])+\b`)
)

// reader is someone with a shell and a folder that has only the checkout's manifests, who is the cluster's admin, as in the sandbox.
type reader struct {
	t               *testing.T
	dir, kubeconfig string
	env             []string
	// events are what the page's "test:" comments stand for.
	events map[string]func()
	// adapt fits the page's files to the test's servers.
	adapt *strings.Replacer
	// place, if set, says where each command runs.
	place func(testing.TB, *harness.Command) *harness.Command
}

func newReader(t *testing.T, cluster *harness.Cluster) *reader {
	t.Helper()
	binary, err := harness.Binary()
	harness.Must(t, err)
	binary, err = filepath.Abs(binary)
	harness.Must(t, err)
	bin := t.TempDir()
	harness.Must(t, os.Symlink(binary, filepath.Join(bin, "secretseed")))
	for _, tool := range []string{"age", "age-keygen", "helm", "kubectl", "openssl", "psql"} {
		harness.Must(t, os.Symlink(harness.MustTool(t, tool), filepath.Join(bin, tool)))
	}
	dir := t.TempDir()
	manifests, err := filepath.Abs(checkout + "manifests")
	harness.Must(t, err)
	harness.Must(t, os.Symlink(manifests, filepath.Join(dir, "manifests")))
	env := []string{"HOME=" + dir, "TZ=UTC", "PATH=" + bin + ":" + os.Getenv("PATH")}
	return &reader{t: t, dir: dir, kubeconfig: cluster.Kubeconfig, env: env, adapt: strings.NewReplacer()}
}

// run runs a line of shell. Both of its outputs go to Stdout, as on a terminal.
func (r *reader) run(line string) harness.Result {
	r.t.Helper()
	command := harness.Offline(r.t, "-c", "exec 2>&1; "+line)
	command.Path, command.Dir, command.Env, command.Kubeconfig = "/bin/sh", r.dir, r.env, r.kubeconfig
	if r.place != nil {
		command = r.place(r.t, command)
	}
	return command.Run()
}

func (r *reader) follow(name string) {
	r.t.Helper()
	page := harness.ReadFile(r.t, checkout+name)
	if !slices.ContainsFunc(blocksOf(page), block.runs) {
		r.t.Fatalf("%s runs no command", name)
	}
	if actual := blockText.ReplaceAllStringFunc(page, r.followBlock); *update && actual != page {
		harness.Must(r.t, os.WriteFile(checkout+name, []byte(actual), 0o644))
	}
}

// followBlock does what a block says, and returns the block as it should be.
func (r *reader) followBlock(text string) string {
	b := parseBlock(text)
	if b.comment == "test" {
		if r.events[b.name] == nil {
			r.t.Fatalf("the test does not know the event %q", b.name)
		}
		r.events[b.name]()
	}
	switch {
	case b.runs() && b.language == "console":
		return strings.TrimSuffix(text, b.body+"```") + r.runSession(b.body) + "```"
	case b.runs():
		r.run("set -e\n" + b.body).Expect(0)
	case b.file() != "":
		r.save(b)
	}
	return text
}

func (r *reader) save(b block) {
	path := filepath.Join(r.dir, b.file())
	harness.Must(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
	harness.Must(r.t, os.WriteFile(path, []byte(r.adapt.Replace(b.body)), 0o644))
}

// runSession runs the commands of a console block, and returns it with their real output.
func (r *reader) runSession(session string) string {
	var actual strings.Builder
	exchanges, status := prompt.Split(session, -1)[1:], 0
	for i, exchange := range exchanges {
		line, shown, _ := strings.Cut(exchange, "\n")
		result := r.run(fmt.Sprintf("(exit %d); %s", status, line))
		if i+1 == len(exchanges) || !strings.HasPrefix(exchanges[i+1], "echo $?\n") {
			result.Expect(0)
		}
		status = result.Code
		if printed := progress.ReplaceAllString(result.Stdout, ""); steady(printed) != steady(shown) {
			if !*update {
				r.t.Errorf("%s printed\n%s\nand the page says\n%s", line, printed, shown)
			}
			shown = printed
			if shown != "" && !strings.HasSuffix(shown, "\n") {
				shown += "\n" // As `get` does on a terminal.
			}
		}
		fmt.Fprintf(&actual, "$ %s\n%s", line, shown)
	}
	return actual.String()
}

// steady leaves out what varies, and the spacing that depends on it.
func steady(output string) string {
	return strings.Join(strings.Fields(varying.ReplaceAllString(output, "_")), " ")
}
