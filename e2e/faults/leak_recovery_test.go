package faults_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestNoValueLeaksFromAProofOrARepair(t *testing.T) {
	t.Parallel()
	q := newInquiry(t)
	// The service gives this status to everything, and echoes what it was sent.
	var status atomic.Int32
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		code := int(status.Load())
		if r.URL.Path == "/set" && code == http.StatusUnauthorized {
			q.keep("a call to the service", "set")
			code = http.StatusBadRequest
		}
		http.Error(w, r.URL.String(), code)
	}))
	t.Cleanup(service.Close)
	q.Create(harness.NewSecret("app", map[string]string{"password": q.plant("the current password")}))
	q.Create(harness.NewSecret("admin", map[string]string{"password": q.plant("the admin's password")}))
	withAdmin := strings.Replace(targetSpec, `current "password"`, `key "admin/password"`, 1)
	q.Declare(fmt.Sprintf(withAdmin, service.URL) + "- {name: admin, data: [{key: password}]}\n")

	status.Store(http.StatusBadGateway)
	q.both(0, q.WithSpec("apply"))
	q.both(1, q.WithSpec("verify"))
	status.Store(http.StatusOK)
	q.both(0, q.WithSpec("verify"))
	status.Store(http.StatusUnauthorized)
	q.both(3, q.WithSpec("verify"))
	q.both(3, q.WithSpec("verify", "--repair"))
	q.both(1, q.WithSpec("apply"))
	q.both(1, q.WithSpec("status"))
	q.conclude("a call to the service", "the output of verify", "the index of")
}
