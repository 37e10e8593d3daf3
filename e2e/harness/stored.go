package harness

import (
	"encoding/json"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// History is what `history -o json` prints. Both lists have the newest first.
type History struct {
	Versions []Version `json:"versions"`
	Log      []struct {
		Actor string `json:"actor"`
		Cause string `json:"cause"`
	} `json:"log"`
}

// Version is one version in a [History].
type Version struct {
	Number  int       `json:"number"`
	Status  string    `json:"status"`
	Created time.Time `json:"created"`
	Cause   string    `json:"cause"`
	Why     string    `json:"why"`
	Keys    []string  `json:"keys"`
	Changed []string  `json:"changed"`
}

// History returns the history of a Secret that must exist, or have a companion.
func (f *Fixture) History(name string) History {
	f.t.Helper()
	return JSON[History](f.OK("history", name, "-o", "json"))
}

const indexKey = "index.json"

// Index decodes what a test reads of the stored format, from a Secret's companion.
func Index[T any](f *Fixture, name string) T {
	f.t.Helper()
	var index T
	Must(f.t, json.Unmarshal([]byte(f.Value(CompanionName(name), indexKey)), &index))
	return index
}

// SetStored changes a time that a Secret's companion must have. It stands in for waiting, or for a run with a wrong clock.
// A field that only one object has may be named alone, and the others as "object.field".
func (f *Fixture) SetStored(name, field string, moment time.Time) {
	f.t.Helper()
	pattern := `"` + field + `":"`
	if object, inner, nested := strings.Cut(field, "."); nested {
		pattern = `"` + object + `":\{[^}]*"` + inner + `":"`
	}
	if !f.replaceTimes(name, pattern, moment) {
		f.t.Fatalf("there is no %s in %s", field, f.Value(CompanionName(name), indexKey))
	}
}

// SetClock changes the time from which a Secret's schedule counts.
func (f *Fixture) SetClock(name string, since time.Time) {
	f.t.Helper()
	f.SetStored(name, "clock", since)
}

// Expire moves those times of a Secret's companion into the past, where it has them.
func (f *Fixture) Expire(name string, fields ...string) {
	f.t.Helper()
	f.replaceTimes(name, `"(?:`+strings.Join(fields, "|")+`)":"`, time.Now().Add(-time.Second))
}

// SkipWaiting ends the claim and the back-off that a run which has died or failed leaves on a Secret.
func (f *Fixture) SkipWaiting(name string) {
	f.t.Helper()
	f.Expire(name, "until", "retryAt")
}

// replaceTimes replaces each time that follows the pattern.
func (f *Fixture) replaceTimes(name, pattern string, moment time.Time) (found bool) {
	f.t.Helper()
	stored := regexp.MustCompile(`(` + pattern + `)[^"]*`)
	f.Edit(CompanionName(name), func(companion *corev1.Secret) {
		found = stored.Match(companion.Data[indexKey])
		companion.Data[indexKey] = stored.ReplaceAll(companion.Data[indexKey], []byte("${1}"+moment.UTC().Format(time.RFC3339)))
	})
	return found
}

// RequestRotation sets a Secret's rotate annotation.
func (f *Fixture) RequestRotation(name, request string) {
	f.t.Helper()
	f.Edit(name, func(s *corev1.Secret) { s.Annotations[RotateAnnotation] = request })
}

// ExpectOnlyRosterWrites fails the test if work writes any Secret but a roster, which any pass may bring up to date.
func (f *Fixture) ExpectOnlyRosterWrites(work func()) {
	f.t.Helper()
	for _, write := range f.Audit(work).On("secrets").Writes() {
		if !f.Exists(write.Name) || f.Secret(write.Name).Type != RosterType {
			f.t.Errorf("want no write to a Secret, got %s", write)
		}
	}
}

// Lose deletes a Secret and its companion, which leaves no copy of its values in the namespace.
func (f *Fixture) Lose(name string) {
	f.t.Helper()
	f.Delete(name)
	f.Delete(CompanionName(name))
}

// LoseEverything deletes every Secret in the namespace, as deleting the namespace would.
func (f *Fixture) LoseEverything() {
	f.t.Helper()
	for _, secret := range f.List() {
		f.Delete(secret.Name)
	}
}
