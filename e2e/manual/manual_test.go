// Package manual_test follows the README and the task pages as a reader would,
// on a real API server, and compares what each command prints with the page.
//
//   - A yaml or sql block that starts with a comment such as "# secrets.yaml" is saved as that file.
//   - Each "$ " line of a console block is run. It must succeed, unless "$ echo $?" follows it.
//   - A line "<!-- test: NAME -->" stands for something that the page only describes.
//
// After a change to what the command prints, run `go test ./manual -update`.
package manual_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	takeoverPage = "docs/start/existing-secrets.md"
	databasePage = "docs/how-to/rotate-a-database-password.md"
)

// These pages use the default namespace, so they take turns in it.
func TestThePagesThatStartFromNothing(t *testing.T) {
	t.Parallel()
	cluster := harness.Shared(t)
	harness.Must(t, cluster.CreateNamespace(t.Context(), "global-secrets"))
	pages, err := filepath.Glob(checkout + "docs/[hs]*/*.md")
	harness.Must(t, err)
	for _, page := range append(pages, checkout+"README.md") {
		name := strings.TrimPrefix(page, checkout)
		if slices.Contains([]string{takeoverPage, databasePage, "docs/start/homelab.md"}, name) {
			continue // The last is checked in e2e/chart.
		}
		t.Run(filepath.Base(name), func(t *testing.T) {
			r := newReader(t, cluster)
			deleteAll := func() {
				secrets := cluster.Admin.CoreV1().Secrets("global-secrets")
				harness.Must(t, secrets.DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
			}
			deleteAll()
			r.events = map[string]func(){
				"apply":                   func() { r.run("secretseed apply -f secrets.yaml").Expect(0) },
				"apply and rotate":        r.makeValuesOfThreeAges,
				"every Secret is deleted": deleteAll,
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

func TestTakingOverExistingSecrets(t *testing.T) {
	t.Parallel()
	f := harness.Shared(t).FixtureIn(t, "shop")
	f.Create(harness.NewSecret("db", map[string]string{"password": "Xk3mPq9ZrT2vLw8YbN5cHq7R", "url": "postgres://db.shop.svc/shop"}))
	f.Create(harness.NewSecret("stripe", map[string]string{"token": "Hq7RtY2mXv9LpK4wZs6DXk3mPq9ZrT2v"}))
	newReader(t, f.Cluster).follow(takeoverPage)
}
