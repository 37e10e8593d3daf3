//go:build node

package manual_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/node"
	"github.com/secretseed/secretseed/e2e/postgres"
)

// journey is a reader whose cluster runs pods, and has ESO and the image that the pages name.
type journey struct {
	*reader

	node *node.Node
}

func newJourney(t *testing.T) journey {
	t.Helper()
	n := node.Shared(t)
	n.TagImage(t, n.LoadProduct(t), "registry.example.com/secretseed:v1.0.0")
	n.StartESO(t)
	r := newReader(t, n.Cluster)
	r.place = n.Inside // From there, a look-up of a name in a page cannot leave this machine.
	r.adapt = strings.NewReplacer(
		// The server's certificate is not for that name, so the reader does as the page says for one with no TLS.
		"host: db.data.svc,", "host: db.data.svc, sslmode: disable,",
		// A scheduled run would put back what a journey has just deleted.
		"# values.yaml\n", "cronJob: {suspend: true}\n",
	)
	return journey{r, n}
}

func (j journey) must(line string) string {
	j.t.Helper()
	return j.run(line).Expect(0).Stdout
}

// value reads a key with kubectl, still in base64.
func (j journey) value(namespace, name, key string) string {
	j.t.Helper()
	value := j.must("kubectl get secret " + name + " -n " + namespace + " -o jsonpath={.data." + key + "}")
	if value == "" {
		j.t.Fatalf("%s/%s has no %s", namespace, name, key)
	}
	return value
}

// blockWith returns the first block of a page that has the text.
func (j journey) blockWith(page, text string) block {
	j.t.Helper()
	blocks := blocksOf(harness.ReadFile(j.t, checkout+page))
	i := slices.IndexFunc(blocks, func(b block) bool { return strings.Contains(b.body, text) })
	if i < 0 {
		j.t.Fatalf("%s has no block with %q", page, text)
	}
	return blocks[i]
}

// The pages use the same names, and each goes on from what the one before has left.
func TestTheJourneysOnANode(t *testing.T) {
	t.Parallel()
	for _, step := range []struct {
		name   string
		follow func(journey)
	}{
		{"a new database", giveAnApplicationADatabase},
		{"a new cluster", startOnANewCluster},
		{"a deleted namespace", recoverADeletedNamespace},
		{"existing Secrets", takeOverExistingSecrets},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.follow(newJourney(t)) }) {
			break
		}
	}
}

// databaseService gives a server on the host the name that the page uses.
const databaseService = `
{apiVersion: v1, kind: Namespace, metadata: {name: data}}
---
{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {ports: [{port: 5432}]}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: db, labels: {kubernetes.io/service-name: db}}
addressType: IPv4
ports: [{name: "", port: %d}]
endpoints: [{addresses: [%s]}]
`

func giveAnApplicationADatabase(j journey) {
	j.node.TagImage(j.t, j.node.LoadProgram(j.t, "shop", "./testdata/shop"), "registry.example.com/shop:v1")
	j.events = map[string]func(){"PostgreSQL is running": func() {
		server, err := postgres.Start(j.t.Context())
		harness.Must(j.t, err)
		j.t.Cleanup(server.Stop)
		j.node.Expose(j.t, server.Port)
		j.node.Apply(j.t, "data", fmt.Sprintf(databaseService, server.Port, node.Address))
		harness.Must(j.t, os.WriteFile(filepath.Join(j.dir, "admin-password.txt"), []byte(server.SuperPassword+"\n"), 0o600))
	}}
	j.follow(newDatabasePage)
	j.run("secretseed status -f secrets.yaml").Says("overlapping")
	harness.Eventually(j.t, func() error {
		if log := j.node.Logs(j.t, "shop", "app=shop"); !strings.Contains(log, "started as: shop_db_a shop_db_b") {
			return errors.New("the application has not written with both accounts: " + log)
		}
		return nil
	})
	j.removeReaders()
	j.must("kubectl delete namespace global-secrets shop")
}

func startOnANewCluster(j journey) {
	j.follow(newClusterPage)
	harness.Equal(j.t, "the copy", j.value("gitea", "gitea", "password"), j.value("global-secrets", "gitea.app", "password"))
}

func (j journey) removeReaders() {
	j.must(j.blockWith("docs/reference/readers.md", "kubectl delete").body)
	harness.Eventually(j.t, func() error {
		if left := j.must("kubectl get externalsecrets,secrets -A -o name -l reconcile.external-secrets.io/managed"); left != "" {
			return errors.New("copies are left: " + left)
		}
		return nil
	})
}

// startOver leaves the chart and its values, and no Secret of an earlier page.
func (j journey) startOver() {
	j.removeReaders()
	j.must("kubectl delete secrets -n global-secrets -l secretseed.dev/owner")
	j.save(j.blockWith(newClusterPage, "# values.yaml"))
}

func recoverADeletedNamespace(j journey) {
	var before []string
	values := func() []string {
		return []string{j.value("global-secrets", "shop.app", "password"), j.value("shop", "app", "password"), j.value("global-secrets", "shop.vault", "master")}
	}
	j.events = map[string]func(){
		"the chart is installed": func() {
			j.startOver()
			j.must("kubectl create namespace shop")
			j.must(j.blockWith(recoveryPage, "helm upgrade").body)
			j.must("kubectl wait --for=create secret/app -n shop --timeout=3m")
		},
		"shop.app is rotated, and the namespace is deleted": func() {
			j.must("secretseed rotate -f secrets.yaml shop.app --wait")
			before = values()
			j.must("kubectl delete namespace global-secrets")
		},
		"every Secret is deleted": func() {
			harness.Equal(j.t, "the recovered values", values(), before)
			j.must("secretseed rotate -f secrets.yaml shop.app --wait")
			harness.Equal(j.t, "the copy after a rotation", values()[1], values()[0])
			j.must("kubectl delete secrets -n global-secrets -l secretseed.dev/owner")
		},
	}
	j.follow(recoveryPage)
	harness.Equal(j.t, "the value that age and kubectl restored", j.value("global-secrets", "shop.vault", "master"), before[2])
}

func takeOverExistingSecrets(j journey) {
	j.removeReaders()
	j.must("kubectl create secret generic db -n shop --from-literal=password=Xk3mPq9ZrT2vLw8YbN5cHq7R --from-literal=url=postgres://db.shop.svc/shop")
	j.must("kubectl create secret generic stripe -n shop --from-literal=token=Hq7RtY2mXv9LpK4wZs6DXk3mPq9ZrT2v")
	before := j.value("shop", "db", "password")
	j.follow(takeoverPage)
	harness.Equal(j.t, "the adopted password", j.value("shop", "db", "password"), before)
}
