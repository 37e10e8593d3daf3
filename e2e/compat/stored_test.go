package compat_test

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/released"
)

// fromEachRelease runs a test once for each release, on a site that it has filled and that today's build has never seen.
func fromEachRelease(t *testing.T, test func(t *testing.T, s *site, writer build)) {
	t.Helper()
	for _, r := range released.All() {
		t.Run(r.String(), func(t *testing.T) {
			t.Parallel()
			test(t, newSite(t, buildOf(r)), buildOf(r))
		})
	}
}

// withHistory names the Secrets that each release gives a companion. Two of them were pruned.
var withHistory = slices.Concat(withTarget, []string{"rotated", "keys", "adopted", "issued", "trimmed", "old-name", "removed"})

func (s *site) history(b build, name string) []harness.Version {
	s.t.Helper()
	return harness.JSON[harness.History](s.run(b, "history", name, "-o", "json").Expect(0)).Versions
}

func (s *site) histories(b build) map[string][]harness.Version {
	s.t.Helper()
	all := map[string][]harness.Version{}
	for _, name := range withHistory {
		if all[name] = s.history(b, name); len(all[name]) == 0 {
			s.t.Fatalf("%s has no version", name)
		}
	}
	return all
}

// expectEarlierValues checks what a build shows of the values before the current ones.
func (s *site) expectEarlierValues(b build, histories map[string][]harness.Version) {
	s.t.Helper()
	if diff := cmp.Diff(histories, s.histories(b)); diff != "" {
		s.t.Errorf("the histories differ (-as stored +as read):\n%s", diff)
	}
	for key, want := range s.previous {
		s.expectValue("the previous "+key, s.get(b, append(strings.Fields(key), "--previous")...), want)
	}
}

// expectEarlierValuesComeBack has a build publish each earlier, abandoned and pruned value again.
func (s *site) expectEarlierValuesComeBack(b build) {
	s.t.Helper()
	rollBack := func(name string, number int) string {
		s.withSpec(b, "rollback", name, "--to", strconv.Itoa(number)).Expect(0)
		return s.Value(name, "password")
	}
	for i, want := range s.passwords {
		s.expectValue("version "+strconv.Itoa(i+1)+" of rotated", rollBack("rotated", i+1), want)
	}
	s.expectValue("version 1 of database", rollBack("database", 1), s.previous["database password"])
	s.web.SetPassword("abandoned", s.abandoned) // The service had taken it after all.
	s.expectValue("the abandoned version", rollBack("abandoned", 2), s.abandoned)
	s.expectTargetsInStep()

	s.writeSpec(1, beforeEdit)
	s.withSpec(b, "apply").Expect(0)
	stored := s.storedValues()
	for key, want := range s.pruned {
		s.expectValue("the pruned "+key, stored[key], want)
	}
}

func TestStoredValuesOpenWhole(t *testing.T) {
	t.Parallel()
	fromEachRelease(t, func(t *testing.T, s *site, writer build) {
		histories := s.histories(writer)
		s.ExpectNoWrites(func() {
			for _, name := range []string{"rotated", "keys", "adopted", "issued", "moved", "abandoned"} {
				for key, want := range s.Values(name) {
					s.expectValue(name+" "+key, s.get(today, name, key), want)
				}
			}
			s.expectEarlierValues(today, histories)
			s.Do("status", "--exit-code")
			s.Do("plan", "--adopt-only") // which fails if any value would change
		})
		status, plan := askRelease(t, 0, s.WithSpec("status")), askRelease(t, 0, s.WithSpec("plan", "--exit-code"))
		s.expectNothingDue()
		status()
		plan()
		s.expectEarlierValues(today, histories)
		s.expectEarlierValuesComeBack(today)
	})
}

func TestRotationGoesOnWhereAReleaseLeftIt(t *testing.T) {
	t.Parallel()
	fromEachRelease(t, func(t *testing.T, s *site, writer build) {
		// The writer stores all that it ever would about a working target.
		s.withSpec(writer, "apply").Expect(0)
		pending := s.leavePending(writer, "web")
		s.expectValue("the pending password", s.get(today, "web", "password", "--pending"), pending)
		s.withSpec(today, "apply").Expect(0)
		s.expectValue("the published password", s.Value("web", "password"), pending)

		for _, name := range []string{"rotated", "database", "web"} {
			old, newest := s.Value(name, "password"), s.history(today, name)[0].Number
			s.withSpec(today, "rotate", name).Expect(0)
			if got := s.history(today, name)[0].Number; got != newest+1 || s.Value(name, "password") == old {
				t.Errorf("%s is at version %d after a rotation, want a new password as version %d", name, got, newest+1)
			}
			s.expectValue("the previous password of "+name, s.get(today, name, "password", "--previous"), old)
		}
		s.expectTargetsInStep()
		s.expectNothingDue()
	})
}

func TestAnIrreplaceableKeyStaysProtected(t *testing.T) {
	t.Parallel()
	fromEachRelease(t, func(t *testing.T, s *site, _ build) {
		// Once the key has left the spec, only the stored state says that it is irreplaceable.
		const line = "    - {key: master, type: bytes, encoding: raw, irreplaceable: true}\n"
		s.Declare(strings.Replace(harness.ReadFile(t, s.SpecFile), line, "", 1))
		s.ExpectOnlyRosterWrites(func() { s.withSpec(today, "prune", "--yes").Expect(1).Says("irreplaceable") })
	})
}

// contents returns all that a backup must keep of each Secret. It leaves out the
// roster and the other bookkeeping, which a restore rewrites, and the request for a rotation, which a backup drops.
func (s *site) contents() map[string]string {
	all := s.storedValues()
	for _, secret := range s.List() {
		if secret.Type == harness.RosterType {
			continue
		}
		annotations := maps.Clone(secret.Annotations)
		delete(annotations, harness.StateAnnotation)
		delete(annotations, harness.RotateAnnotation)
		metadata, err := json.Marshal([]map[string]string{{"type": string(secret.Type)}, secret.Labels, annotations})
		harness.Must(s.t, err)
		all[secret.Name] = string(metadata)
	}
	return all
}

func TestABackupRestoresWhole(t *testing.T) {
	t.Parallel()
	fromEachRelease(t, func(t *testing.T, s *site, writer build) {
		key, file := s.NewBackupKey(), filepath.Join(s.Dir, "secrets.age")
		s.withSpec(writer, "apply").Expect(0)
		pending := s.leavePending(writer, "web")
		histories, contents := s.histories(writer), s.contents()
		s.withSpec(writer, "backup", "--recipient", key.Recipient, file).Expect(0)

		s.Fixture = harness.New(t) // An empty namespace.
		s.run(today, "restore", "--identity", key.Identity, file).Expect(0)
		if diff := cmp.Diff(contents, s.contents()); diff != "" {
			t.Errorf("the Secrets differ (-backed up +restored):\n%s", diff)
		}
		s.expectEarlierValues(today, histories)
		s.withSpec(today, "apply").Expect(0)
		s.expectValue("the password that was pending", s.Value("web", "password"), pending)
		s.expectNothingDue()
		s.expectEarlierValuesComeBack(today)
	})
}
