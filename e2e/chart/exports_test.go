package chart_test

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
	releasedtree "github.com/secretseed/secretseed/e2e/released"
)

const withReaders = "- {name: app, data: [{key: password}], readers: [{namespace: gitea, as: app}]}\n"

// run does what the chart's Job does, with its account, for the Secrets given.
func (r *release) run(command, secrets string) harness.Result {
	r.t.Helper()
	account := r.account("secretseed")
	rule := harness.Rule("rbac.authorization.k8s.io", "roles", "update")
	rule.ResourceNames = []string{sharedRole("default")}
	harness.Must(r.t, r.Cluster.AwaitAllowed(r.t.Context(), account, r.Namespace, rule))
	return r.Command(command, "-f", r.Spec(secrets)).As(account).Run()
}

// awaitServing waits until the store's account can get these of the namespace's Secrets, and no other.
func (r *release) awaitServing(want ...string) {
	r.t.Helper()
	secrets := secretsAs(r.t, r.account(r.storeAccount), r.Namespace)
	harness.Eventually(r.t, func() error {
		var got []string
		for _, s := range r.List() {
			if _, err := secrets.Get(r.t.Context(), s.Name, metav1.GetOptions{}); !apierrors.IsForbidden(err) {
				got = append(got, s.Name)
			}
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the store serves %q, want %q", got, want)
		}
		return nil
	})
}

const (
	aCA     = "- {name: ca, data: [{key: tls.key, type: privateKey, algorithm: ecdsa}, {key: tls.crt, type: certificate, from: tls.key, isCA: true}]}\n"
	aSecret = "- {name: %s, data: [{key: k}]}\n"
)

// plainSecrets declares one Secret for each name. More fields may follow a name.
func plainSecrets(names ...string) (spec string) {
	for _, name := range names {
		spec += fmt.Sprintf(aSecret, name)
	}
	return spec
}

func TestTheStoreReadsOnlyWhatTheSpecExports(t *testing.T) {
	t.Parallel()
	// Without these rights, as before Kubernetes 1.30, the account can write nothing outside its namespace.
	for _, rights := range []string{"consumers.enabled=true", "consumers.enabled=false"} {
		t.Run(rights, func(t *testing.T) {
			t.Parallel()
			r := newRelease(t, withESOKinds(t))
			r.Create(harness.NewSecret("undeclared", nil))
			spec := aCA + plainSecrets("a", "b", "closed, readers: []", "hidden, export: false")
			r.store(spec, withStore, "--set="+rights)
			r.run("apply", spec).Expect(0)
			r.awaitServing("a", "b")
			secrets := secretsAs(t, r.account(r.storeAccount), r.Namespace)
			wantUnreadable(t, secrets)
			_, err := secrets.Update(t.Context(), r.Secret("a"), metav1.UpdateOptions{})
			wantForbidden(t, "update", err)

			t.Log("an upgrade, and a run with a part of the spec, change nothing")
			r.store(spec, withStore, "--set="+rights)
			r.run("apply", plainSecrets("a")).Expect(0)
			r.awaitServing("a", "b")

			t.Log("deleting the line export: false opens a Secret, and deleting the line readers does not")
			spec = aCA + plainSecrets("a, export: false", "b", "closed", "hidden")
			r.run("plan", spec).Says("no longer serves it", "serves it from now on")
			r.awaitServing("a", "b")
			r.run("apply", spec).Expect(1).Says(`write "readers: []"`)
			r.awaitServing("b", "hidden")
			r.run("apply", plainSecrets("a, export: false", "closed, export: true")).Expect(0)
			r.awaitServing("b", "closed", "hidden")

			t.Log("nor does a run that finds only the companion")
			harness.Must(t, r.Secrets().Delete(t.Context(), "ca", metav1.DeleteOptions{}))
			r.run("apply", plainSecrets("b")).Expect(0)
			r.run("plan", "- {name: ca, data: [{key: tls.key, type: external}]}").Says(`write "readers: []"`)

			t.Log("a hand edit of the Role is undone")
			asAdmin(t, r.Fixture, "kubectl", "patch", "role", sharedRole("default"), "--namespace", r.Namespace, "--type=json", "-p",
				`[{"op": "add", "path": "/rules/0/resourceNames/-", "value": "`+harness.CompanionName("b")+`"}]`).Run().Expect(0)
			r.run("apply", plainSecrets("b")).Expect(0)
			r.awaitServing("b", "closed", "hidden")
		})
	}
}

func TestAnotherOwnerNeitherChangesTheStoreNorIsServedByIt(t *testing.T) {
	t.Parallel()
	r := newRelease(t, withESOKinds(t))
	r.store(oneSecret, withStore)
	r.run("apply", oneSecret).Expect(0)
	r.Grant(harness.Rule("rbac.authorization.k8s.io", "roles", "*"))
	r.OK("apply", "-f", r.Spec("owner: other\n---\n"+plainSecrets("theirs")))
	r.run("apply", oneSecret+plainSecrets("theirs")).Expect(1).Says("other")
	r.awaitServing("app")
}

func TestFindIsServedOnlyWhileEverySecretIsExported(t *testing.T) {
	t.Parallel()
	r := newRelease(t, withESOKinds(t))
	r.store(oneSecret, withStore, "--set=store.allowFind=true")
	secrets := secretsAs(t, r.account(r.storeAccount), r.Namespace)
	r.run("apply", oneSecret).Expect(0)
	harness.Eventually(t, func() error {
		_, err := secrets.List(t.Context(), metav1.ListOptions{})
		return err
	})
	r.run("apply", oneSecret+plainSecrets("closed, readers: []")).Expect(1).Says("store.allowFind=false")
	harness.Eventually(t, func() error {
		if _, err := secrets.List(t.Context(), metav1.ListOptions{}); !apierrors.IsForbidden(err) {
			return errors.New("the store can still list")
		}
		return nil
	})
}

// keepReading gets a Secret over and over as the store's account. The function that it returns ends that, and fails the test if any read failed.
func (r *release) keepReading(name string) (stop func()) {
	r.t.Helper()
	secrets := secretsAs(r.t, r.account(r.storeAccount), r.Namespace)
	read := func() error {
		_, err := secrets.Get(r.t.Context(), name, metav1.GetOptions{})
		return err
	}
	harness.Eventually(r.t, read)
	done := make(chan struct{})
	var reading sync.WaitGroup
	var failure error
	reading.Go(func() {
		for tick := time.Tick(20 * time.Millisecond); failure == nil; failure = read() {
			select {
			case <-tick:
			case <-done:
				return
			}
		}
	})
	return func() {
		r.t.Helper()
		close(done)
		if reading.Wait(); failure != nil {
			r.t.Errorf("the store could not read %s: %v", name, failure)
		}
	}
}

func TestTheStoreServesThroughoutAnUpgradeFromTheReleasedChart(t *testing.T) {
	t.Parallel()
	released, err := releasedtree.Latest.Chart()
	harness.Must(t, err)
	for _, helm := range []string{"helm3", "helm"} {
		t.Run(helm, func(t *testing.T) {
			t.Parallel()
			r, spec := newRelease(t, withESOKinds(t)), oneSecret+aCA
			upgrade := func(chart string, flags ...string) {
				r.chart = chart
				command := r.upgradeCommand(spec, append(flags, "--no-hooks"))
				command.Path = harness.MustTool(t, helm)
				command.Run().Expect(0)
			}
			current := r.chart
			upgrade(released, withStore)
			r.OK("apply", "-f", r.Spec(spec))
			r.awaitServing("app", "ca")
			defer r.keepReading("app")()

			// The second is for an upgrade whose Job never ran.
			upgrade(current, "--reuse-values")
			upgrade(current, withStore)
			r.awaitServing("app", "ca")
			r.run("apply", spec).Expect(0).Says("no longer serves it, since it holds a CA's private key")
			r.awaitServing("app")
			upgrade(current, withStore)
			r.awaitServing("app")
			r.run("apply", spec).Expect(0).Says("2 unchanged")
		})
	}
}

func TestTheRightsForReadersComeOnlyWithTheirPolicy(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]bool{"1.29.4": false, "1.30.0": true} {
		m := render(t, withReaders, withStore, "--kube-version="+version)
		for _, kind := range []string{"Role", "ClusterRole", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"} {
			_, has := m[kind+"/secretseed.global-secrets.readers"]
			harness.Equal(t, "the "+kind+" on "+version, has, want)
		}
	}
}

func TestSeedingGoesOnWhileReadersWaitForTheChart(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.OK("apply", "-f", f.Spec(withReaders)).Says("1 created", "its readers have no access yet")
}
