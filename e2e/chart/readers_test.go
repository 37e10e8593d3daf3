//go:build node

package chart_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestTwoReadersStartFromTheirCopiesUntilOneIsTakenAway(t *testing.T) {
	t.Parallel()
	d := newDeployment(t).withESO()
	shop, wiki := d.node.Fixture(t), d.node.Fixture(t)
	store := "--set=store.enabled=true,store.namespaces={" + shop.Namespace + "," + wiki.Namespace + "}"
	const secret = "- {name: %[1]s, rotation: {}, data: [{key: password}], readers: [{namespace: %[2]s, as: %[1]s-copy}]}\n"
	forShop := fmt.Sprintf(secret, "shop", shop.Namespace)
	d.upgrade(forShop+fmt.Sprintf(secret, "wiki", wiki.Namespace), store).Expect(0)
	for name, app := range map[string]*harness.Fixture{"shop": shop, "wiki": wiki} {
		_, workload, _ := strings.Cut(d.application(name), "---\n")
		d.node.Apply(t, app.Namespace, workload)
		d.awaitRead(app.Namespace, name, "env")
	}

	seen := d.Value("wiki", "password")
	asAdmin(t, wiki, "kubectl", "delete", "deployment", "wiki", "--cascade=foreground", "--namespace", wiki.Namespace).Run().Expect(0)
	d.upgrade(forShop+"- {name: wiki, rotation: {}, data: [{key: password}], readers: []}\n", store).Expect(0, "loses access", "rotated")
	if d.Value("wiki", "password") == seen {
		t.Error("the former reader knows the password")
	}
	harness.Eventually(t, func() error {
		if _, err := wiki.Secrets().Get(t.Context(), "wiki-copy", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return errors.New("the former reader still has its copy")
		}
		return nil
	})
}
