package core_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func events(t *testing.T, f *harness.Fixture) []corev1.Event {
	t.Helper()
	list, err := f.Admin.CoreV1().Events(f.Namespace).List(t.Context(), metav1.ListOptions{})
	harness.Must(t, err)
	return list.Items
}

// causeEachEvent rotates, sets, rolls back and puts back "app".
func causeEachEvent(t *testing.T, f *harness.Fixture, spec string) {
	t.Helper()
	f.OK("rotate", "-f", spec, "app")
	f.Command("set", "-f", spec, "app", "password").Input("a-value-of-my-own").Run().Expect(0)
	f.OK("rollback", "-f", spec, "app", "--to", "1")
	f.Delete("app")
	f.OK("apply", "-f", spec)
}

func TestEachChangeOfAValuePostsOneEventOnItsSecret(t *testing.T) {
	f := setUp(t)
	spec := seed(t, f, rotatingApp)
	f.OK("apply", "-f", spec)
	equal(t, "Events after creating and an idle pass", len(events(t, f)), 0)
	firstUID := f.Secret("app").UID

	causeEachEvent(t, f, spec)

	var reasons []string
	for _, e := range events(t, f) {
		reasons = append(reasons, e.Reason)
		uid := firstUID // kubectl describe finds Events by the object's UID
		if e.Reason == "Restored" {
			uid = f.Secret("app").UID
		}
		about := e.InvolvedObject
		equal(t, e.Reason+" is about", []string{about.Kind, about.Name, string(about.UID)}, []string{"Secret", "app", string(uid)})
	}
	slices.Sort(reasons)
	equal(t, "reasons", reasons, []string{"Restored", "RolledBack", "Rotated", "Set"})
}

func TestLackingTheRightToPostEventsFailsNothing(t *testing.T) {
	f := setUp(t)
	f.User = f.NewUser(harness.Rule("", "secrets", "get", "list", "create", "update"))
	spec := seed(t, f, rotatingApp)
	want := f.Value("app", "password")

	requests := f.Audit(func() { causeEachEvent(t, f, spec) })

	equal(t, "password", f.Value("app", "password"), want)
	if posts := requests.On("events"); len(posts) == 0 || len(posts.Succeeded()) > 0 {
		t.Errorf("want only refused Events, got %v", posts)
	}
}
