package harness

import "time"

// Pass is what -o json prints for a command over a namespace's Secrets. It is
// spelt out here, not imported, so that a renamed field fails the tests.
type Pass struct {
	Namespace string         `json:"namespace"`
	Owner     string         `json:"owner"`
	DryRun    bool           `json:"dryRun"`
	Secrets   []SecretReport `json:"secrets"`
	Warnings  []string       `json:"warnings"`
}

// SecretReport is one Secret's part of a [Pass].
type SecretReport struct {
	Name         string    `json:"name"`
	State        string    `json:"state"`
	Entries      []Entry   `json:"entries"`
	Changed      time.Time `json:"changed"`
	LastRotation time.Time `json:"lastRotation"`
	NextRotation time.Time `json:"nextRotation"`
	Consumers    []struct {
		State string `json:"state"`
	} `json:"consumers"`
}

// Entry is one thing done to, or noticed about, a key or a whole Secret.
type Entry struct {
	Key    string `json:"key"`
	Action string `json:"action"`
	Why    string `json:"why"`
}

// Pass decodes the report of a command that was given -o json.
func (r Result) Pass() Pass {
	r.t.Helper()
	return JSON[Pass](r)
}

// Secret returns the part about one Secret, or the zero value.
func (p Pass) Secret(name string) SecretReport {
	for _, s := range p.Secrets {
		if s.Name == name {
			return s
		}
	}
	return SecretReport{}
}

// With returns the entries that have an action, such as "rotated".
func (s SecretReport) With(action string) []Entry {
	var found []Entry
	for _, e := range s.Entries {
		if e.Action == action {
			found = append(found, e)
		}
	}
	return found
}

// Has reports whether any entry has an action.
func (s SecretReport) Has(action string) bool { return len(s.With(action)) > 0 }
