package api

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/secretseed/secretseed/generator/internal/kube"
)

// olderOperator serves only v1beta1, with the given list of ExternalSecrets.
func olderOperator(t *testing.T, list http.HandlerFunc) *Operator {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("/apis/"+Group, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Date", "Thu, 01 Jan 2026 00:00:00 GMT")
		fmt.Fprint(w, `{"versions": [{"version": "v1alpha1"}, {"version": "v1beta1"}]}`)
	})
	mux.HandleFunc("/apis/"+Group+"/v1beta1/externalsecrets", list)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	client, err := kube.New(&rest.Config{Host: server.URL, QPS: -1})
	if err != nil {
		t.Fatal(err)
	}
	operator, err := (&Finder{Client: client}).Discover(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return operator
}

func TestAListStartsAgainWhenItsTokenExpires(t *testing.T) {
	var expired atomic.Bool
	operator := olderOperator(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.FormValue("continue") == "":
			fmt.Fprint(w, `{"metadata": {"continue": "next"}, "items": [{"metadata": {"name": "a"}}]}`)
		case !expired.Swap(true):
			w.WriteHeader(http.StatusGone)
			fmt.Fprint(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Expired", "code": 410}`)
		default:
			fmt.Fprint(w, `{"metadata": {"resourceVersion": "7"}, "items": [{"metadata": {"name": "b"}, "status": {"refreshTime": null}}]}`)
		}
	})
	found, version, err := operator.ExternalSecrets(t.Context(), func(*ExternalSecret) bool { return true })
	if err != nil || len(found) != 2 || found[1].Metadata.Name != "b" || version != "7" {
		t.Errorf("got %d objects at version %q, and %v", len(found), version, err)
	}
}

func TestTheTimeIsTheServers(t *testing.T) {
	if got := olderOperator(t, http.NotFound).ServerTime(); !got.Equal(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)) {
		t.Errorf("got %s", got)
	}
}

func TestAListIsSentAgainOnlyIfItsErrorMayPass(t *testing.T) {
	for status, wantRequests := range map[int]int{http.StatusServiceUnavailable: 3, http.StatusInternalServerError: 3, http.StatusForbidden: 1} {
		requests := 0
		operator := olderOperator(t, func(w http.ResponseWriter, _ *http.Request) {
			if requests++; requests < 3 {
				w.WriteHeader(status)
			}
			fmt.Fprint(w, `{"items": []}`)
		})
		_, _, err := operator.ExternalSecrets(t.Context(), func(*ExternalSecret) bool { return true })
		if requests != wantRequests || (err == nil) != (wantRequests == 3) {
			t.Errorf("status %d: got %v after %d requests", status, err, requests)
		}
	}
}
