//go:build node

package overlap

import (
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestTwoReadersEachGetTheirOwnLoginUntilOneIsTakenAway(t *testing.T) {
	t.Parallel()
	shop, wiki := newTwoReaders(t)
	both, later := []*defaultSite{shop, wiki}, shop.Namespace+"-later"
	bound := "--set=cronJob.suspend=true,store.enabled=true,store.namespaces={" + shop.apps + "," + wiki.apps + "," + later + "}"
	install := func(readersOfWiki ...string) {
		spec := "- {name: admin, data: [{key: password}]}\n- {name: public, data: [{key: password}]}\n" + shop.withReaders(shop.apps) + wiki.withReaders(readersOfWiki...)
		shop.SpecText = func() string { return spec }
		shop.node.InstallChart(t, shop.Namespace, spec, bound)
	}
	install(wiki.apps, later)
	var err error
	shop.User, err = shop.node.ServiceAccount(t.Context(), shop.Namespace, "secretseed")
	harness.Must(t, err)

	t.Log("a pod of each starts from its copy, and a namespace that comes later gets one with no further run")
	for _, s := range both {
		s.setUpService()
		s.startReader(s.name, "restart")
		s.awaitOnePod(s.name)
	}
	shop.node.Kubectl(t, "create", "namespace", later)
	t.Cleanup(func() { shop.node.Kubectl(t, "delete", "namespace", later, "--wait=false") })
	wiki.awaitCopyIn(later)

	t.Log("neither gets anything of the other's, through any store")
	shop.wantOnlyItsOwn(wiki)
	wiki.wantOnlyItsOwn(shop)

	t.Log("a rotation reaches both")
	old := map[*defaultSite]credential{}
	for _, s := range both {
		old[s], _ = s.rotate()
	}
	for _, s := range both {
		s.applyUntilRevoked()
		s.wantRevoked(old[s], s.published())
		s.awaitOnePod(s.name)
	}
	wantNoFailure(t, wiki.finish(wiki.name))

	t.Log("a reader that is taken away loses its copy, its access and the use of what it saw")
	seen := wiki.published()
	install(later)
	wiki.applyUntilRevoked()
	wiki.wantRevoked(seen, wiki.published())
	wiki.awaitCopyIn(later)
	wiki.eventually(func() error {
		if _, err := wiki.Admin.CoreV1().Secrets(wiki.apps).Get(t.Context(), wiki.name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return fmt.Errorf("the former reader still has its copy: %w", err)
		}
		return nil
	})
	wiki.ask(map[request]bool{{wiki.ownStore(), byExtract(wiki.name)}: false, {wiki.Namespace, byExtract(wiki.name)}: false})
	wantNoFailure(t, shop.finish(shop.name))
}

// newTwoReaders returns two applications, each with a namespace, a Secret and two roles. They share the rest.
func newTwoReaders(t *testing.T) (shop, wiki *defaultSite) {
	t.Helper()
	first := newExposedRoles(t)
	s := newSite(t, first)
	second := newRolesIn(t, first.server)
	second.host = first.host
	other, scene := *s, *s.scene
	other.scene, other.apps = &scene, s.node.Fixture(t).Namespace
	s.name, other.name, other.service = "shop", "wiki", second
	return &defaultSite{site: s}, &defaultSite{site: &other}
}

// withReaders declares the Secret, with a copy of the same name in each namespace.
func (s *defaultSite) withReaders(namespaces ...string) string {
	var readers []string
	for _, namespace := range namespaces {
		readers = append(readers, fmt.Sprintf("{namespace: %s, as: %s}", namespace, s.name))
	}
	return fmt.Sprintf("- {name: %s, readers: [%s], rotation: {%s, target: %s}, data: [%s, {key: password}]}\n",
		s.name, strings.Join(readers, ", "), s.rotation, s.service.target(), s.service.userKey())
}

func (s *defaultSite) ownStore() string { return s.Namespace + "-" + s.apps }

func (s *defaultSite) awaitCopyIn(namespace string) {
	s.t.Helper()
	s.eventually(func() error {
		copied, err := s.Admin.CoreV1().Secrets(namespace).Get(s.t.Context(), s.name, metav1.GetOptions{})
		if err == nil && string(copied.Data["password"]) != s.published().password {
			return fmt.Errorf("the copy in %s has another password", namespace)
		}
		return err
	})
}

// request is what an ExternalSecret asks of a store.
type request struct{ store, fields string }

func byData(secret string) string {
	return "data: [{secretKey: all, remoteRef: {key: " + secret + "}}]"
}
func byExtract(secret string) string { return "dataFrom: [{extract: {key: " + secret + "}}]" }

// wantOnlyItsOwn asks every store in every way. The requests that succeed show that the others are well formed.
func (s *defaultSite) wantOnlyItsOwn(other *defaultSite) {
	s.t.Helper()
	served := map[request]bool{{s.Namespace, byExtract("public")}: true, {s.ownStore(), byData(s.name)}: true, {s.ownStore(), byExtract(s.name)}: true}
	for _, store := range []string{s.ownStore(), other.ownStore(), s.Namespace} {
		served[request{store, "dataFrom: [{find: {name: {regexp: .*}}}]"}] = false
		for _, secret := range []string{other.name, "admin", harness.CompanionName(s.name), harness.CompanionName(other.name)} {
			served[request{store, byData(secret)}], served[request{store, byExtract(secret)}] = false, false
		}
	}
	s.ask(served)
}

// ask makes an ExternalSecret for each request in the application's namespace, checks whether it is served, and removes it.
func (s *defaultSite) ask(served map[request]bool) {
	s.t.Helper()
	requests := map[string]request{}
	var manifest strings.Builder
	for r := range served {
		name := fmt.Sprint("ask-", len(requests))
		requests[name] = r
		fmt.Fprintf(&manifest, "---\n{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: %s, labels: {ask: 'true'}},\n"+
			" spec: {secretStoreRef: {kind: ClusterSecretStore, name: %s}, %s}}\n", name, r.store, r.fields)
	}
	s.node.Apply(s.t, s.apps, manifest.String())
	selected := []string{"externalsecrets", "--selector=ask", "--namespace=" + s.apps}
	s.eventually(func() error {
		verdicts := s.node.Kubectl(s.t, append([]string{"get", `-o=jsonpath={range .items[*]} {.metadata.name}={.status.conditions[0].status}{end}`}, selected...)...)
		for name, r := range requests {
			if want := map[bool]string{true: "True", false: "False"}[served[r]]; !strings.Contains(verdicts, " "+name+"="+want) {
				return fmt.Errorf("%s, which asks for %v, does not have Ready=%s: %s", name, r, want, verdicts)
			}
		}
		return nil
	})
	for name, r := range requests {
		if _, err := s.Admin.CoreV1().Secrets(s.apps).Get(s.t.Context(), name, metav1.GetOptions{}); served[r] == apierrors.IsNotFound(err) {
			s.t.Errorf("%s asked for %v, and looking for the result gave %v", s.name, r, err)
		}
	}
	s.node.Kubectl(s.t, append([]string{"delete", "--cascade=foreground"}, selected...)...)
}
