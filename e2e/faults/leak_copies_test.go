//go:build eso

package faults_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/eso"
	"github.com/secretseed/secretseed/e2e/harness"
)

const copyingConsumer = `
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: %s}
spec:
  refreshPolicy: CreatedOnce
  secretStoreRef: {kind: ClusterSecretStore, name: %s}
  dataFrom: [{extract: {key: app}}]
`

func TestNoValueLeaksFromTheConsumersCopies(t *testing.T) {
	t.Parallel()
	// The other tests count on a cluster without ESO.
	cluster := harness.NewCluster(t, harness.Options{})
	operator, err := eso.Start(t.Context(), cluster)
	harness.Must(t, err)
	t.Cleanup(operator.Stop)
	q := inquireInto(t, cluster.Fixture(t).Site())
	q.GrantEverywhere(harness.Rule("*", "*", "*"))
	q.Declare("{namespace: " + q.Namespace + ", secrets: [{name: app, data: [{key: password, irreplaceable: true}]}]}")
	apps := q.Namespace + "-apps"
	harness.Must(t, cluster.CreateNamespace(t.Context(), apps))
	_, _, err = operator.Install(t.Context(), eso.Release{Namespace: q.Namespace, SpecFile: q.SpecFile, Serves: []string{apps}})
	harness.Must(t, err)
	q.Create(harness.NewSecret("app", map[string]string{"password": q.plant("an earlier value")}))
	// The store serves a Secret only once a pass has seen it in the spec.
	q.Do("apply")
	for _, name := range []string{"stale", "fresh"} {
		value := q.plant("the value in the " + name + " copy")
		q.Edit("app", func(s *corev1.Secret) { s.Data["password"] = []byte(value) })
		harness.Must(t, operator.Apply(t.Context(), apps, fmt.Sprintf(copyingConsumer, name, q.Namespace)))
		_, err = operator.Kubectl(t.Context(), "", "wait", "-n", apps, "--for=condition=Ready", "externalsecret/"+name, "--timeout="+harness.Patience.String())
		harness.Must(t, err)
		harness.Must(t, operator.AwaitQueue(t.Context()))
	}
	q.Lose("app")

	q.both(1, q.WithSpec("apply")).Says("is lost")
	q.both(1, q.WithSpec("restore", "--from-consumers")).Says("differ")
	_, err = operator.Kubectl(t.Context(), "", "delete", "-n", apps, "externalsecret/stale")
	harness.Must(t, err)
	q.both(0, q.WithSpec("restore", "--from-consumers", "--dry-run"))
	q.both(0, q.WithSpec("restore", "--from-consumers")).Says("restored")
	q.conclude("the output of restore", "a request")
}
