// Package manual_test follows the README and the manual as a reader would, on a real
// cluster. Every code block must be one of these, or TestEveryCodeBlockIsTested fails:
//
//   - console: each "$ " line is run, and must print what the page shows. It must succeed, unless "$ echo $?" follows it.
//   - sh: it is run, and must succeed. A block of only make and go commands is not, since those
//     start the tests themselves; the targets and folders that it names must exist.
//   - yaml or sql that starts with a comment such as "# secrets.yaml": it is saved as that file, which a later command must read.
//   - any other yaml: it must be a spec with no error or warning.
//   - text with no command in it, or the JSON fields that TestCommandReference generates.
//   - anything under a line "<!-- tested by: TestName -->": that test of e2e must read the page.
//
// A line "<!-- test: NAME -->" above a block stands for something that the page only describes.
//
// After a change to what the command prints, run `go test -tags node ./manual -update`.
package manual_test

import (
	"path/filepath"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	newClusterPage  = "docs/start/new-cluster.md"
	newDatabasePage = "docs/start/new-database.md"
	takeoverPage    = "docs/start/existing-secrets.md"
	recoveryPage    = "docs/how-to/back-up-and-recover.md"
	databasePage    = "docs/how-to/rotate-a-database-password.md"
)

// pagesWithASetting need a node or a database, and each has a test that sets that up.
var pagesWithASetting = []string{newClusterPage, newDatabasePage, takeoverPage, recoveryPage, databasePage}

// These pages use the default namespace, so they take turns in it.
func TestThePagesThatStartFromNothing(t *testing.T) {
	t.Parallel()
	cluster := harness.Shared(t)
	harness.Must(t, cluster.CreateNamespace(t.Context(), "global-secrets"))
	for _, name := range pages(t) {
		if slices.Contains(pagesWithASetting, name) || !slices.ContainsFunc(blocksOf(harness.ReadFile(t, checkout+name)), block.runs) {
			continue
		}
		t.Run(filepath.Base(name), func(t *testing.T) {
			r := newReader(t, cluster)
			secrets := cluster.Admin.CoreV1().Secrets("global-secrets")
			harness.Must(t, secrets.DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
			r.events = map[string]func(){
				"apply":            func() { r.run("secretseed apply -f secrets.yaml").Expect(0) },
				"apply and rotate": r.makeValuesOfThreeAges,
				"shop.app exists":  func() { r.run("echo '[{name: shop.app, data: [{key: password}]}]' | secretseed apply -f -").Expect(0) },
				"the company issues a CA": func() {
					r.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=corp -days 365 -keyout corp.key -out corp.crt").Expect(0)
				},
			}
			r.follow(name)
		})
	}
}

// makeValuesOfThreeAges fixes the order in which the audit page lists its keys. Ages are whole seconds.
func (r *reader) makeValuesOfThreeAges() {
	r.run("kubectl create secret generic stripe -n global-secrets --from-literal=token=issued-by-stripe").Expect(0)
	harness.NextSecond()
	r.run("secretseed apply -f secrets.yaml").Expect(0)
	harness.NextSecond()
	r.run("secretseed rotate -f secrets.yaml shop.app").Expect(0)
}
