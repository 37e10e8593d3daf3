package state

import "time"

// Now is in UTC, and no finer than times are stored.
func Now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// Duration is stored as text such as "10m0s", for a person who reads a companion with kubectl.
type Duration time.Duration

// MarshalText writes the duration as Go prints it.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// clockSkew is how far ahead of ours a sound clock may be.
const clockSkew = 5 * time.Minute

// InFuture is true for a stored time that only a run with a wrong clock can have written.
func InFuture(stored, now time.Time) bool { return stored.After(now.Add(clockSkew)) }

// FirstAfter returns the earliest of the times that are after start, or zero if none is.
func FirstAfter(start time.Time, times ...time.Time) time.Time {
	var first time.Time
	for _, t := range times {
		if t.After(start) && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}

// Stamp writes a time for a report.
func Stamp(t time.Time) string {
	if t.Second() != 0 {
		return t.Format("2006-01-02 15:04:05 MST")
	}
	return t.Format("2006-01-02 15:04 MST")
}
