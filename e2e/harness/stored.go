package harness

import (
	"regexp"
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

var storedClock = regexp.MustCompile(`"clock":"[^"]*"`)

// SetClock changes the time from which a Secret's schedule counts. It stands in for waiting.
func (f *Fixture) SetClock(name string, since time.Time) {
	f.t.Helper()
	f.Edit(CompanionName(name), func(companion *corev1.Secret) {
		index := companion.Data["index.json"]
		if !storedClock.Match(index) {
			f.t.Fatalf("%s has no schedule: %s", name, index)
		}
		companion.Data["index.json"] = storedClock.ReplaceAll(index, []byte(`"clock":"`+since.UTC().Format(time.RFC3339)+`"`))
	})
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
