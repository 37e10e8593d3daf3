package access

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/secretseed/secretseed/generator/report"
)

// Result is what Keep did, or would do.
type Result struct {
	// WroteSecrets is true if a rotation was asked for, so that an earlier listing is out of date.
	WroteSecrets bool
	// Waits is true if a later pass may get further, though no Secret has changed by then.
	Waits bool

	mu       sync.Mutex
	entries  map[string][]report.Entry
	readers  map[string][]report.Reader
	warnings []string
}

func (r *Result) add(secret string, action report.Action, format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Waits = r.Waits || action == report.Waiting
	if r.entries == nil {
		r.entries = map[string][]report.Entry{}
	}
	if entry := (report.Entry{Action: action, Why: fmt.Sprintf(format, args...)}); !slices.Contains(r.entries[secret], entry) {
		r.entries[secret] = append(r.entries[secret], entry)
	}
}

func (r *Result) addReader(secret string, reader report.Reader) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.readers == nil {
		r.readers = map[string][]report.Reader{}
	}
	if !slices.Contains(r.readers[secret], reader) {
		r.readers[secret] = append(r.readers[secret], reader)
	}
}

func (r *Result) warn(warning string) { r.warnings = append(r.warnings, warning) }

func (r *Result) noteWrite() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.WroteSecrets = true
}

func (r *Result) noteWait() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Waits = true
}

// AddTo puts the result in a pass's report.
func (r *Result) AddTo(pass *report.Pass) {
	pass.Warnings = append(pass.Warnings, r.warnings...)
	index := map[string]int{}
	for i := range pass.Secrets {
		if name := pass.Secrets[i].Name; r.entries[name] != nil {
			index[name] = i
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.entries)) {
		i, reported := index[name]
		if !reported {
			i, pass.Secrets = len(pass.Secrets), append(pass.Secrets, report.Secret{Name: name, State: stateOfUnreported(r.entries[name])})
		}
		secret := &pass.Secrets[i]
		slices.SortFunc(r.entries[name], func(a, b report.Entry) int { return cmp.Compare(a.Why, b.Why) })
		for _, entry := range r.entries[name] {
			secret.Entries, secret.State = append(secret.Entries, entry), stateAfter(secret.State, entry.Action, pass.DryRun)
		}
	}
	for i := range pass.Secrets {
		readers := r.readers[pass.Secrets[i].Name]
		slices.SortStableFunc(readers, func(a, b report.Reader) int { return cmp.Compare(a.Namespace, b.Namespace) })
		pass.Secrets[i].Readers = readers
	}
}

// stateOfUnreported is for a Secret that the pass has said nothing about.
func stateOfUnreported(entries []report.Entry) report.State {
	if slices.ContainsFunc(entries, func(e report.Entry) bool { return e.Action != report.Undeclared }) {
		return report.StateReady
	}
	return report.StateUndeclared
}

// stateAfter leaves alone a state that already tells of something to do about the values.
func stateAfter(state report.State, action report.Action, dryRun bool) report.State {
	switch {
	case state != report.StateReady && state != report.StateWaiting:
		return state
	case action == report.Blocked:
		return report.StateBlocked
	case action == report.Failed:
		return report.StateFailed
	case action == report.Waiting:
		return report.StateWaiting
	case action.Writes() && dryRun:
		return report.StateOutdated
	}
	return state
}
