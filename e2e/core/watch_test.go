package core_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiwatch "k8s.io/apimachinery/pkg/watch"

	"github.com/secretseed/secretseed/e2e/harness"
)

// history is every state that the namespace's Secrets have been in, oldest first.
type history []*corev1.Secret

// distinct returns the values that a key has had, in order.
func (h history) distinct(name, key string) []string {
	var values []string
	for _, s := range h {
		if s.Name == name {
			values = append(values, string(s.Data[key]))
		}
	}
	return slices.Compact(values)
}

// watch returns what a reader sees from before work until after it. It fails the
// test if that includes a deletion or an empty value.
func watch(t *testing.T, f *harness.Site, work func()) history {
	t.Helper()
	list, err := f.Secrets().List(t.Context(), metav1.ListOptions{})
	harness.Must(t, err)
	watcher, err := f.Secrets().Watch(t.Context(), metav1.ListOptions{ResourceVersion: list.ResourceVersion})
	harness.Must(t, err)
	defer watcher.Stop()
	var states history
	for i := range list.Items {
		states = append(states, &list.Items[i])
	}

	// The server drops a watcher that does not keep reading.
	const last = "end-of-watch"
	events := make(chan []apiwatch.Event, 1)
	go func() { events <- readUntil(watcher, last) }()
	work()
	f.Create(harness.NewSecret(last, nil))
	defer f.Delete(last)

	for _, event := range <-events {
		s, ok := event.Object.(*corev1.Secret)
		if !ok || event.Type == apiwatch.Deleted {
			t.Fatalf("the watch saw %s %v", event.Type, event.Object)
		}
		if s.Name == last {
			return states
		}
		hasNoEmptyValue(t, s)
		states = append(states, s)
	}
	t.Fatal("the watch ended early")
	return nil
}

func readUntil(watcher apiwatch.Interface, name string) []apiwatch.Event {
	var events []apiwatch.Event
	for event := range watcher.ResultChan() {
		events = append(events, event)
		if s, ok := event.Object.(*corev1.Secret); ok && s.Name == name {
			break
		}
	}
	return events
}

func hasNoEmptyValue(t *testing.T, s *corev1.Secret) {
	t.Helper()
	if len(s.Data) == 0 {
		t.Errorf("%s had no keys", s.Name)
	}
	for key, value := range s.Data {
		if len(value) == 0 {
			t.Errorf("%s/%s was empty", s.Name, key)
		}
	}
}

func TestAReaderNeverSeesAGapAndAValueIsSavedBeforeItIsReplaced(t *testing.T) {
	f := setUp(t)
	f.Grant(mayDelete) // so that only the product's restraint keeps it from deleting
	const data = `data: [{key: password}, {key: token}, {key: url, template: "u:{{ .password }}"}]`
	states := watch(t, f, func() {
		f.Apply(`[{name: app, ` + data + `}]`)
		f.Do("rotate", "app")
		f.Set("app", "password", "a-value-of-my-own").Expect(0)
		f.Do("rollback", "app", "--to", "1")
		f.Apply(`[{name: app, labels: {a: b}, rotation: {generation: 0}, ` + data + `}]`)
		f.Apply(`[{name: app, rotation: {generation: 1}, ` + data + `}]`)
	})

	harness.Equal(t, "passwords", len(states.distinct("app", "password")), 5)
	var companion corev1.Secret
	var last string
	for _, s := range states {
		if s.Name != "app" {
			companion = *s
			continue
		}
		password := string(s.Data["password"])
		harness.Equal(t, "keys", len(s.Data), 3)
		harness.Equal(t, "url", string(s.Data["url"]), "u:"+password)
		if last != "" && last != password && !holds(&companion, last) {
			t.Errorf("%q was replaced before it was saved", last)
		}
		last = password
	}
}
