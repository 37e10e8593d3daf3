package backup

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestABackupRebuildsAnEmptyControlPlane(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	rebuilt := harness.NewCluster(t, harness.Options{}).FixtureIn(t, s.Namespace)

	rebuilt.Run("apply", "-f", s.SpecFile, "--no-create").Expect(1).Says("--no-create")
	s.restoreInto(rebuilt, "--dry-run").Expect(0).Says("restored", "dry run")
	if secrets := contents(rebuilt); len(secrets) > 0 {
		t.Fatalf("%d Secrets came before the restore", len(secrets))
	}

	s.restoreInto(rebuilt).Expect(0)
	wantSame(t, contents(s.Fixture), contents(rebuilt))

	rebuilt.ExpectOnlyRosterWrites(func() { rebuilt.OK("apply", "-f", s.SpecFile, "--no-create") })
	rebuilt.ExpectNoWrites(func() {
		rebuilt.OK("apply", "-f", s.SpecFile)
		s.restoreInto(rebuilt).Expect(0)
	})
	rebuilt.OK("rollback", "-f", s.SpecFile, "app", "--to", "1")
	if rebuilt.Value("app", "password") != s.first {
		t.Error("the history did not come back")
	}
}

func TestRestorePutsBackOnlyWhatIsMissingAndNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	want := contents(s.Fixture)
	s.Delete("deploy")
	s.Delete(harness.CompanionName("app"))
	s.Edit("plain", func(secret *corev1.Secret) { delete(secret.Data, "password") })

	s.ExpectNoWrites(func() { s.restoreInto(s.Fixture, "deploy", "plan").Expect(2).Says(`did you mean "plain"`) })
	s.restoreInto(s.Fixture, "plain").Expect(0)
	if s.Exists("deploy") {
		t.Error("a Secret that was not named is back")
	}
	s.restoreInto(s.Fixture).Expect(0)
	wantSame(t, want, contents(s.Fixture))
}

func TestOverwriteKeepsWhatItDisplacesInHistory(t *testing.T) {
	t.Parallel()
	s, seeded := newSite(t), harness.New(t)
	seeded.OK("apply", "-f", s.SpecFile) // The accident that --no-create prevents.
	displaced := map[string]string{"app": "password", "plain": "password", "vault": "key"}
	before := contents(seeded)

	refusal := s.restoreInto(seeded, "-o", "json").Expect(1).Says("--overwrite")
	for name, key := range displaced {
		value := string(before[name].Data[key])
		blocked := refusal.Pass().Secret(name).With("blocked")
		if !slices.ContainsFunc(blocked, func(e harness.Entry) bool { return e.Key == key }) || seeded.Value(name, key) != value {
			t.Errorf("want %s/%s named and left alone: %s", name, key, refusal)
		}
	}

	s.restoreInto(seeded, "--overwrite").Expect(0)
	seeded.OK("apply", "-f", s.SpecFile)
	for _, name := range []string{"app", "vault", "deploy", "plain", "issued"} {
		if diff := cmp.Diff(s.Values(name), seeded.Values(name)); diff != "" {
			t.Errorf("%s differs from the backup:\n%s", name, diff)
		}
	}
	for name, key := range displaced {
		seeded.OK("rollback", "-f", s.SpecFile, name, "--force", "--to", newestEarlier(seeded, name))
		if seeded.Value(name, key) != string(before[name].Data[key]) {
			t.Errorf("%s/%s: the displaced value is lost", name, key)
		}
	}
}

// newestEarlier returns the highest version number that is not current.
func newestEarlier(f *harness.Fixture, name string) string {
	newest := 0
	for _, v := range f.History(name).Versions {
		if v.Status != "current" {
			newest = max(newest, v.Number)
		}
	}
	return strconv.Itoa(newest)
}

func TestARestoreThatIsCutShortIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, overwrite := range []bool{false, true} {
		for limit, cut := int32(0), true; cut; limit++ {
			f, args := harness.New(t), []string{"restore", "--identity", s.identity, s.file, "app"}
			if overwrite {
				f.OK("apply", "-f", s.SpecFile)
				args = append(args, "--overwrite")
			}
			displaced := contents(f)["app"].Data["password"]
			var writes atomic.Int32
			cut = f.Command(args...).Via(f.Proxy(func(x *harness.Exchange) {
				if x.Secret != nil && writes.Add(1) > limit {
					x.Respond(http.StatusForbidden)
				}
			})).Run().Code != 0
			if cut == (writes.Load() <= limit) || limit == 0 && !cut {
				t.Fatalf("after %d writes with %d allowed, failed is %t", writes.Load(), limit, cut)
			}
			f.OK(args...)
			if diff := cmp.Diff(s.Values("app"), f.Values("app")); diff != "" {
				t.Fatalf("cut after %d writes:\n%s", limit, diff)
			}
			if overwrite && !slices.Contains(slices.Collect(maps.Values(f.Values(harness.CompanionName("app")))), string(displaced)) {
				t.Fatalf("cut after %d writes: the displaced value is lost", limit)
			}
		}
	}
}

func TestRestoreCallsNoTargetAndRestartsTheClock(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	service := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer service.Close()
	s := newSite(t)
	s.Declare(fmt.Sprintf(`[{name: web, data: [{key: password}], rotation: {every: 24h, target: {http: {
    set: {url: "%[1]s/", body: "{{ .password }}"}, verify: {url: "%[1]s/{{ .password }}"}}}}}]`, service.URL))
	s.Do("apply")
	s.SetClock("web", time.Date(2020, 6, 1, 0, 0, 0, 0, time.UTC))
	s.Try("plan").Says("due since 2020")
	s.backUp(s.file).Expect(0)

	empty, seeded, started := harness.New(t), harness.New(t), time.Now()
	seeded.OK("apply", "-f", s.SpecFile)
	for _, f := range []*harness.Fixture{empty, seeded} {
		s.restoreInto(f, "--overwrite").Expect(0)
		if calls.Load() != 0 {
			t.Error("the target was called")
		}
		next := f.OK("apply", "-f", s.SpecFile, "-o", "json").Pass().Secret("web").NextRotation
		if n := calls.Swap(0); n != 1 {
			t.Errorf("want one login from the next pass, to prove the restored password, not %d calls", n)
		}
		if f.Value("web", "password") != s.Value("web", "password") || next.Before(started.Add(23*time.Hour)) {
			t.Errorf("want the password of the backup and a day until its rotation, not until %s", next)
		}
	}
}

func TestABadBackupIsRefusedBeforeAnyRequest(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	// Its text then fills several of age's chunks, and the first ones decrypt whatever happens to the last.
	s.Edit("issued", func(secret *corev1.Secret) { secret.Data["large"] = make([]byte, 200_000) })
	s.backUp(s.file).Expect(0)
	good, text := harness.ReadFile(t, s.file), s.decrypted(t)
	encrypted := func(text string) string {
		return tool(t, s.Fixture, "age", "--recipient", s.recipient).Input(text).Run().Expect(0).Stdout
	}
	altered := []byte(good)
	altered[len(altered)-100] ^= 1
	tool(t, s.Fixture, "age-keygen", "-o", "stranger.txt").Run().Expect(0)

	empty := harness.New(t)
	proxy := empty.Proxy(func(x *harness.Exchange) { t.Errorf("the API server got %s %s", x.Verb, x.URI) })
	for _, c := range []struct{ identity, content, says string }{
		{filepath.Join(s.Dir, "stranger.txt"), good, "not encrypted to any of the identities"},
		{s.identity, good[:len(good)-1], "cut short"},
		{s.identity, good[:len(good)/2], "cut short"},
		{s.identity, string(altered), "altered"},
		{s.identity, text, "not a file encrypted with age"},
		{s.identity, encrypted(text[:len(text)/2]), "cut short"},
		{s.identity, encrypted(strings.Replace(text, "format 1", "format 2", 1)), "use a newer release"},
	} {
		empty.Command("restore", "--identity", c.identity, empty.WriteFile("bad.age", c.content)).Via(proxy).Run().Expect(2).Says(c.says)
	}
	// What the stock age encrypts again is as good as the original.
	empty.OK("restore", "--identity", s.identity, empty.WriteFile("again.age", encrypted(text)))
	wantSame(t, contents(s.Fixture), contents(empty))
}

func TestABackupOfFormat1IsRestored(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	folder, err := filepath.Abs("../../cmd/secretseed/internal/backupfile/testdata/format1")
	harness.Must(t, err)
	spec := filepath.Join(folder, "spec.yaml")
	f.OK("restore", "--identity", filepath.Join(folder, "test-only-identity.txt"), filepath.Join(folder, "backup.age"))
	f.OK("apply", "-f", spec, "--no-create")
	if got := f.Value("app", "url"); got != "app:second-test-password@db" {
		t.Errorf("got %q", got)
	}
	f.OK("rollback", "-f", spec, "app", "--to", "1")
	if got := f.Value("app", "password"); got != "first-test-password" {
		t.Errorf("version 1 is %q", got)
	}
}
