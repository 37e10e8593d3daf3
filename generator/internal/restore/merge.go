package restore

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/report"
)

// merge builds what a restore writes for one Secret.
type merge struct {
	live, backup *store.Pair
	overwrite    bool

	// companion and secret are nil if they need no write.
	companion *state.Companion
	secret    *kube.Secret
	// changed names the keys that secret takes from the backup.
	changed []string
	// withheld names those that it does not, because a copy is newer.
	withheld []string
	entries  []report.Entry
}

func (m *merge) carryOut(d decision) error {
	switch {
	case d.blocked != "":
		m.entries = []report.Entry{{Action: report.Blocked, Why: d.blocked}}
		return nil
	case m.live.Absent():
		m.copyWhole()
		return nil
	case d.overwrite != nil:
		m.overwriteCompanion(d.overwrite)
	case d.takeCompanion:
		m.restartCompanion()
	case d.recoverHistory:
		m.companion = m.live.Companion.Clone()
		m.companion.Recover(m.backup.Companion, d.kept)
	}
	m.say(d.kept, report.Kept, "came from a copy that is newer than the backup; the backup's value is in its history")
	m.say(d.retired, report.Blocked, "has a newer value than the backup, and only `rollback` goes back"+m.offerRollback(d.retired))
	if d.kept != nil || d.retired != nil {
		m.say(d.refused, report.Blocked, "differs from the backup, and stays with the Secret's newer keys; `set` it if the backup is right")
	} else {
		m.say(d.refused, report.Blocked, "differs from the backup; --overwrite replaces it, and keeps it in history")
	}
	m.put(d.overwrite, "differed from the backup; the value it had is in history")
	m.put(d.missing, "was missing")
	if m.companion != nil && m.changed == nil && d.overwrite == nil {
		m.say([]string{""}, report.Restored, "its companion, or history that it had, was missing")
	}
	return m.writeRecord()
}

func (m *merge) say(keys []string, action report.Action, why string) {
	for _, key := range keys {
		m.entries = append(m.entries, report.Entry{Key: key, Action: action, Why: why})
	}
}

// offerRollback names the version that has the backup's values of those keys. With --overwrite it adds one if need be.
func (m *merge) offerRollback(keys []string) string {
	c, values := cmp.Or(m.companion, m.live.Companion), latestValues(m.backup).Only(keys)
	switch {
	case keys == nil:
		return ""
	case c == nil:
		return "; run `apply`, and then this again"
	case c.Holding(values) == nil && !m.overwrite:
		return "; --overwrite puts the backup's value in its history for that"
	case c.Holding(values) == nil:
		c = c.Clone()
		c.SetAside(values, "from a backup", state.Now())
		m.companion = c
	}
	return fmt.Sprintf(": secretseed rollback -f SPEC %s --to %d", m.live.Name, c.Holding(values).Number)
}

func (m *merge) report() report.Secret {
	s := report.Secret{Name: m.backup.Name, State: report.StateReady, Entries: m.entries, Changed: m.live.ChangedAt()}
	if slices.ContainsFunc(m.entries, func(e report.Entry) bool { return e.Action == report.Blocked }) {
		s.State = report.StateBlocked
	}
	return s
}

// copyWhole is for a Secret of which the cluster has nothing.
func (m *merge) copyWhole() {
	if m.backup.Companion != nil {
		m.restartCompanion()
	}
	if m.backup.Secret == nil {
		m.entries = []report.Entry{{Action: report.Restored, Why: "only its companion is back; `apply` publishes the Secret if it is declared and has all its values"}}
		return
	}
	m.secret, m.changed = m.backup.Secret.Clone(), m.backup.Published().Keys()
	// The backup may have caught the Secret with a retired value.
	maps.DeleteFunc(m.secret.Values, func(key string, _ state.Value) bool { return m.backup.Key(key).Revived })
	m.secret.Values = m.backup.Saved().Only(m.changed).With(m.secret.Values)
	m.say(m.changed, report.Restored, "was missing")
}

// restartCompanion takes the backup's companion, level with the cluster's Secret if that is ahead.
func (m *merge) restartCompanion() {
	m.companion = m.backup.Companion.Clone()
	m.companion.ResetAfterRestore(state.Now())
	m.companion.LearnRetired(m.live.Retired())
	m.companion.Seq = max(m.companion.Seq, m.live.Seq())
	if m.live.Record != nil {
		m.companion.Answer(m.live.Record.Handled)
	}
}

// overwriteCompanion makes the backup's values current, and everything that the cluster had history.
func (m *merge) overwriteCompanion(differing []string) {
	if m.backup.Companion != nil {
		m.restartCompanion()
	} else {
		m.companion = state.NewCompanion(m.live.Name, m.live.Seq(), state.ByRestore, state.Now())
		for _, record := range []*state.Record{m.backup.Record, m.live.Record} {
			if record != nil {
				m.companion.Answer(record.Handled)
			}
		}
	}
	c := m.companion
	var own, irreplaceable []string
	for _, name := range differing {
		if m.live.Key(name).Record.Irreplaceable {
			irreplaceable = append(irreplaceable, name)
		}
		if k := m.backup.Key(name); !k.Record.Origin.Reproducible() {
			own = append(own, name)
			if !k.Latest().Equal(k.Saved) {
				c.Replace(name, k.Latest(), k.Record, state.Now())
			}
		}
	}
	if m.live.Companion != nil {
		c.Absorb(m.live.Companion)
	}
	c.Displace(m.live.Published().Only(differing), irreplaceable, state.Now())
	c.Republish(own, state.Now())
}

// put gives keys their values from the backup, where its Secret had them.
func (m *merge) put(keys []string, why string) {
	want := latestValues(m.backup)
	m.say(keys, report.Restored, why)
	for _, key := range keys {
		if !m.backup.Published().Has(key) && !m.live.Published().Has(key) {
			continue
		}
		if m.secret == nil {
			m.secret = startingSecret(m.live.Secret, m.backup.Secret)
		}
		m.secret.Values[key], m.changed = want[key], append(m.changed, key)
	}
}

// startingSecret is the cluster's Secret, with the backup's labels and annotations
// where it has none. One of the two may be nil.
func startingSecret(live, backup *kube.Secret) *kube.Secret {
	if backup == nil {
		return live.Clone()
	}
	backup = backup.Clone()
	if live == nil {
		backup.Values = state.Values{}
		return backup
	}
	secret := live.Clone()
	maps.Copy(backup.Labels, secret.Labels)
	maps.Copy(backup.Annotations, secret.Annotations)
	secret.Labels, secret.Annotations = backup.Labels, backup.Annotations
	return secret
}

// writeRecord sets the Secret's state annotation. Its seq moves only if it has all that the companion committed.
func (m *merge) writeRecord() (err error) {
	base := cmp.Or(m.live.Record, m.backup.Record)
	if m.secret == nil || base == nil {
		return nil
	}
	record := *base
	record.Seq, record.Keys = m.live.Seq(), map[string]state.KeyRecord{}
	maps.Copy(record.Keys, base.Keys)
	for _, name := range m.changed {
		if k := m.backup.Key(name); k.Recorded {
			record.Keys[name] = k.Record
		}
	}
	if c := cmp.Or(m.companion, m.live.Companion); c != nil && caughtUp(m.secret.Values, c, record.Seq) {
		record.Seq, record.Handled = c.Seq, c.Handled
	}
	m.secret.Annotations[state.RecordAnnotation], err = record.Encode()
	return err
}

func caughtUp(values state.Values, c *state.Companion, seq int64) bool {
	for key, v := range values {
		if c.Ahead(key, seq) && !v.Equal(c.Current.Values[key]) {
			return false
		}
	}
	return true
}
