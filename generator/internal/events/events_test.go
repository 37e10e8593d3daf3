package events

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/store"
)

func TestOnlyTroubleIsPostedAsAWarning(t *testing.T) {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.Event{})
	posted := make(chan corev1.Event, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var event corev1.Event
		body, _ := io.ReadAll(r.Body)
		if err := runtime.DecodeInto(serializer.NewCodecFactory(scheme).UniversalDeserializer(), body, &event); err != nil {
			t.Error(err)
		}
		posted <- event
		_ = json.NewEncoder(w).Encode(event)
	}))
	defer server.Close()
	client, err := kube.New(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	for reason, want := range map[string]string{"OverlapStuck": corev1.EventTypeWarning, "Rotated": corev1.EventTypeNormal} {
		a := Announcer{Store: store.Cluster{Client: client, Namespace: "ns"}}
		a.Post(t.Context(), &store.Pair{Secret: &kube.Secret{Name: "db"}}, reason, "why")
		if event := <-posted; event.Reason != reason || event.Type != want {
			t.Errorf("%s is posted as %s %s", reason, event.Type, event.Reason)
		}
	}
}
