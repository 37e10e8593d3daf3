package api

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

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

func TestAPassWaitsOnlyOnceForAnOperatorThatIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, down := &Client{}, apierrors.NewServerTimeout(schema.GroupResource{}, "list", 0)
		waited := func() time.Duration {
			start := time.Now()
			if err := c.retry(t.Context(), func() error { return down }); !errors.Is(err, down) {
				t.Errorf("got %v", err)
			}
			return time.Since(start)
		}
		first, second := waited(), waited()
		time.Sleep(memory)
		if later := waited(); first < patience || first > 2*patience || second != 0 || later != first {
			t.Errorf("waited for %s, %s and %s", first, second, later)
		}
	})
}
