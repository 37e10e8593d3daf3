// Package core_test holds secretseed to its promises on a real API server, as a
// user with only a namespaced Role.
package core_test

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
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
func setUp(t *testing.T) *harness.Fixture {
	t.Helper()
	t.Parallel()
	return harness.New(t)
}

// seed applies a spec and returns its path.
func seed(t *testing.T, f *harness.Fixture, text string) string {
	t.Helper()
	spec := f.Spec(text)
	f.OK("apply", "-f", spec)
	return spec
}

// apply runs a pass that must succeed, and returns its report.
func apply(t *testing.T, f *harness.Fixture, spec string, flags ...string) harness.Pass {
	t.Helper()
	return f.OK(append([]string{"apply", "-o", "json", "-f", spec}, flags...)...).Pass()
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("testdata", name))
	harness.Must(t, err)
	return path
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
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

// isSettled checks that one more pass succeeds and has nothing to do.
func isSettled(t *testing.T, f *harness.Fixture, spec string) {
	t.Helper()
	f.ExpectNoWrites(func() { f.OK("apply", "-f", spec) })
}

// published returns every value that consumers can read, by SECRET/KEY.
func published(f *harness.Fixture) map[string]string {
	values := map[string]string{}
	for _, s := range publicSecrets(f) {
		for key, value := range s.Data {
			values[s.Name+"/"+key] = string(value)
		}
	}
	return values
}

// publicSecrets leaves out the companions and the roster.
func publicSecrets(f *harness.Fixture) []corev1.Secret {
	return slices.DeleteFunc(f.List(), func(s corev1.Secret) bool { return harness.IsInternal(&s) })
}

// saved reports whether a Secret's companion holds a value.
func saved(f *harness.Fixture, name, value string) bool {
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
func versions(f *harness.Fixture, name string) []int {
	type listing struct {
		Versions []struct {
			Number int `json:"number"`
		} `json:"versions"`
	}
	var numbers []int
	for _, v := range harness.JSON[listing](f.OK("history", "-o", "json", name)).Versions {
		numbers = append(numbers, v.Number)
	}
	slices.Sort(numbers)
	return numbers
}

func previous(f *harness.Fixture, name, key string) string {
	return f.OK("get", "--previous", name, key).Stdout
}

func editValue(f *harness.Fixture, name, key, value string) {
	f.Edit(name, func(s *corev1.Secret) { s.Data[key] = []byte(value) })
}

func annotate(f *harness.Fixture, name, key, value string) {
	f.Edit(name, func(s *corev1.Secret) { s.Annotations[key] = value })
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
