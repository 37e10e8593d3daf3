package core_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func events(t *testing.T, f *harness.Site) []corev1.Event {
	t.Helper()
	list, err := f.Admin.CoreV1().Events(f.Namespace).List(t.Context(), metav1.ListOptions{})
	harness.Must(t, err)
	return list.Items
}

// causeEachEvent rotates, sets, rolls back and puts back "app".
func causeEachEvent(t *testing.T, f *harness.Site) {
	t.Helper()
	f.Do("rotate", "app")
	f.Set("app", "password", "a-value-of-my-own").Expect(0)
	f.Do("rollback", "app", "--to", "1")
	f.Delete("app")
	f.Do("apply")
}

func TestEachChangeOfAValuePostsOneEventOnItsSecret(t *testing.T) {
	f := setUp(t)
	f.Apply(rotatingApp)
	f.Do("apply")
	harness.Equal(t, "Events after creating and an idle pass", len(events(t, f)), 0)
	firstUID := f.Secret("app").UID

	causeEachEvent(t, f)

	var reasons []string
	for _, e := range events(t, f) {
		reasons = append(reasons, e.Reason)
		uid := firstUID // kubectl describe finds Events by the object's UID
		if e.Reason == "Restored" {
			uid = f.Secret("app").UID
		}
		about := e.InvolvedObject
		harness.Equal(t, e.Reason+" is about", []string{about.Kind, about.Name, string(about.UID)}, []string{"Secret", "app", string(uid)})
	}
	slices.Sort(reasons)
	harness.Equal(t, "reasons", reasons, []string{"Restored", "RolledBack", "Rotated", "Set"})
}

func TestLackingTheRightToPostEventsFailsNothing(t *testing.T) {
	f := setUp(t)
	f.User = f.NewUser(harness.Rule("", "secrets", "get", "list", "create", "update"))
	f.Apply(rotatingApp)
	want := f.Value("app", "password")

	requests := f.Audit(func() { causeEachEvent(t, f) })

	harness.Equal(t, "password", f.Value("app", "password"), want)
	if posts := requests.On("events"); len(posts) == 0 || len(posts.Succeeded()) > 0 {
		t.Errorf("want only refused Events, got %v", posts)
	}
}
