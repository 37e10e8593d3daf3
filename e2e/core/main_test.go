// Package core_test holds secretseed to its promises on a real API server, as a
// user with only a namespaced Role.
package core_test

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// Specs of one Secret, "app", without and with a schedule.
const (
	plainApp    = `[{name: app, data: [{key: password}]}]`
	rotatingApp = `[{name: app, rotation: {every: 90d}, data: [{key: password}]}]`
)

var mayDelete = harness.Rule("", "secrets", "delete")

// setUp runs the test in parallel, in a namespace of its own.
func setUp(t *testing.T) *harness.Site {
	t.Helper()
	t.Parallel()
	return harness.NewSite(t)
}

// apply runs a pass that must succeed, and returns its report.
func apply(f *harness.Site, flags ...string) harness.Pass {
	return f.Do("apply", append(flags, "-o", "json")...).Pass()
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("testdata", name))
	harness.Must(t, err)
	return path
}

func differs(t *testing.T, what, got, old string) {
	t.Helper()
	if got == old {
		t.Errorf("%s is still %q", what, old)
	}
}

func reports(t *testing.T, pass harness.Pass, name, action string) {
	t.Helper()
	if !pass.Secret(name).Has(action) {
		t.Errorf("%s is not reported as %s: %+v", name, action, pass.Secret(name))
	}
}

// published returns every value that consumers can read, by SECRET/KEY.
func published(f *harness.Site) map[string]string {
	values := map[string]string{}
	for _, s := range publicSecrets(f) {
		for key, value := range s.Data {
			values[s.Name+"/"+key] = string(value)
		}
	}
	return values
}

// publicSecrets leaves out the companions and the roster.
func publicSecrets(f *harness.Site) []corev1.Secret {
	return slices.DeleteFunc(f.List(), func(s corev1.Secret) bool { return harness.IsInternal(&s) })
}

// saved reports whether a Secret's companion holds a value.
func saved(f *harness.Site, name, value string) bool {
	return holds(f.Secret(harness.CompanionName(name)), value)
}

func holds(s *corev1.Secret, value string) bool {
	for _, held := range s.Data {
		if string(held) == value {
			return true
		}
	}
	return false
}

// versions returns the numbers that `history` lists, in rising order.
func versions(f *harness.Site, name string) []int {
	var numbers []int
	for _, v := range f.History(name).Versions {
		numbers = append(numbers, v.Number)
	}
	slices.Sort(numbers)
	return numbers
}

func previous(f *harness.Site, name, key string) string {
	return f.OK("get", "--previous", name, key).Stdout
}

// awaitSlot sleeps until a reported rotation is due. Stored times are whole seconds.
func awaitSlot(t *testing.T, s harness.SecretReport) {
	t.Helper()
	wait := time.Until(s.NextRotation)
	if s.NextRotation.IsZero() || wait > harness.Patience {
		t.Fatalf("no rotation is coming: %+v", s)
	}
	time.Sleep(wait + time.Second)
}
