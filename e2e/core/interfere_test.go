package core_test

import (
	"context"
	"errors"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// interrupted runs a command, and has someone else act between its reading
// "app" and its first write to it.
func interrupted(t *testing.T, f *harness.Site, act func(context.Context) error, command string, args ...string) harness.Result {
	t.Helper()
	var once sync.Once
	proxy := f.Proxy(func(x *harness.Exchange) {
		if x.IsWrite() && x.Resource == "secrets" && x.Name == "app" {
			once.Do(func() {
				if err := act(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
	})
	r := f.WithSpec(command, args...).Via(proxy).Run()
	once.Do(func() { t.Errorf("no write to interrupt in: %s", r) })
	return r
}

func deleteApp(f *harness.Site) func(context.Context) error {
	return func(ctx context.Context) error { return f.Secrets().Delete(ctx, "app", metav1.DeleteOptions{}) }
}

func createApp(f *harness.Site, labels map[string]string) func(context.Context) error {
	return func(ctx context.Context) error {
		s := harness.NewSecret("app", map[string]string{"password": "theirs"})
		s.Labels = labels
		_, err := f.Secrets().Create(ctx, s, metav1.CreateOptions{})
		return err
	}
}

func replaceApp(f *harness.Site, labels map[string]string) func(context.Context) error {
	return func(ctx context.Context) error { return errors.Join(deleteApp(f)(ctx), createApp(f, labels)(ctx)) }
}

func TestASecretCreatedBetweenReadAndWriteKeepsItsValue(t *testing.T) {
	withAndWithoutRotation(t, func(t *testing.T, f *harness.Site) {
		interrupted(t, f, createApp(f, nil), "apply").Expect(0)
		harness.Equal(t, "values", f.Values("app"), map[string]string{"password": "theirs", "token": f.Value("app", "token"), "url": "u:theirs"})
		f.ExpectSettled()
	})
}

func TestASecretReplacedBetweenReadAndWriteIsDecidedAgain(t *testing.T) {
	withAndWithoutRotation(t, func(t *testing.T, f *harness.Site) {
		f.Create(harness.NewSecret("app", map[string]string{"password": "first", "stale": "gone with the first"}))
		interrupted(t, f, replaceApp(f, nil), "apply").Expect(0)
		harness.Equal(t, "values", f.Values("app"), map[string]string{"password": "theirs", "token": f.Value("app", "token"), "url": "u:theirs"})
		f.ExpectSettled()
	})
}

func TestASecretTakenByAnotherOwnerBetweenReadAndWriteIsLeftAlone(t *testing.T) {
	withAndWithoutRotation(t, func(t *testing.T, f *harness.Site) {
		f.Create(harness.NewSecret("app", map[string]string{"password": "first"}))
		interrupted(t, f, replaceApp(f, map[string]string{harness.OwnerLabel: "other-team"}), "apply").Expect(1).Says("other-team")
		harness.Equal(t, "values", f.Values("app"), map[string]string{"password": "theirs"})
	})
}

func TestASecretDeletedBetweenReadAndWriteIsMadeWhole(t *testing.T) {
	withAndWithoutRotation(t, func(t *testing.T, f *harness.Site) {
		f.Create(harness.NewSecret("app", map[string]string{"password": "first", "undeclared": "theirs"}))
		interrupted(t, f, deleteApp(f), "apply").Expect(0)
		harness.Equal(t, "values", f.Values("app"), map[string]string{"password": "first", "undeclared": "theirs", "token": f.Value("app", "token"), "url": "u:first"})
		f.ExpectSettled()
	})
}

func TestAValueWrittenDuringARotationIsNotLost(t *testing.T) {
	f := setUp(t)
	f.Apply(rotatingApp)
	old := f.Value("app", "password")
	interrupted(t, f, replaceApp(f, nil), "rotate", "app").Expect(0)
	harness.Equal(t, "the old value is saved", saved(f, "app", old), true)
	harness.Equal(t, "their value is saved", saved(f, "app", "theirs"), true)
	f.ExpectSettled()
}

func TestARotationWhoseRepliesAreLostHappensOnce(t *testing.T) {
	f := setUp(t)
	f.Apply(rotatingApp)
	var lost sync.Map
	proxy := f.Proxy(func(x *harness.Exchange) {
		if x.IsWrite() && x.Resource == "secrets" {
			if _, again := lost.LoadOrStore(x.Name, true); !again {
				x.Forward()
				x.Reset()
			}
		}
	})

	states := watch(t, f, func() { f.WithSpec("rotate", "app").Via(proxy).Run().Expect(0) })

	harness.Equal(t, "passwords", len(states.distinct("app", "password")), 2)
	harness.Equal(t, "versions", versions(f, "app"), []int{1, 2})
}

func TestTheNextRunFinishesARotationThatWasKilledHalfWay(t *testing.T) {
	f := setUp(t)
	f.Apply(rotatingApp)
	old := f.Value("app", "password")
	started := make(chan *harness.Running, 1)
	proxy := f.Proxy(func(x *harness.Exchange) {
		if x.IsWrite() && x.Name == "app" {
			(<-started).Kill()
			x.Reset()
		}
	})
	run := f.WithSpec("rotate", "app").Via(proxy).Start()
	started <- run
	run.Wait().Expect(-1)
	harness.Equal(t, "password after the kill", f.Value("app", "password"), old)

	f.Do("apply")

	differs(t, "password", f.Value("app", "password"), old)
	harness.Equal(t, "previous", previous(f, "app", "password"), old)
	harness.Equal(t, "versions", versions(f, "app"), []int{1, 2})
}
