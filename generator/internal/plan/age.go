package plan

import (
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
)

// Age is how old a key's published value is.
type Age struct {
	// Existed is when it was made or, if AgeUnknown, first seen.
	Existed    time.Time
	AgeUnknown bool
	// Rotated is true if a rotation made it.
	Rotated bool
	// Expires is set if it holds a certificate, and RenewAt if a pass will make it anew.
	Expires, RenewAt time.Time
}

const (
	// expiryNotice is how long before its end a certificate that no pass will renew is reported.
	expiryNotice = 30 * 24 * time.Hour
	// overdueGrace is the time that an hourly CronJob may need to get to a rotation.
	overdueGrace = time.Hour
)

func tooOld(in *Input, k *Key) bool {
	return k.Published && k.Spec.MaxAge > 0 && in.Now.Sub(k.Existed) > k.Spec.MaxAge
}

func expiring(in *Input, k *Key) bool {
	// A bundle or a template only repeats a certificate that another key answers for.
	own := k.expires() || !k.Spec.Type.Derived()
	return own && !k.Expires.IsZero() && k.Expires.Sub(in.Now) < expiryNotice && !k.RenewAt.After(in.Now)
}

// IsOverdue reports whether the slot's rotation should have been made by now.
func (s Slot) IsOverdue(now time.Time) bool {
	return !s.Due.IsZero() && now.Sub(s.Overdue) > overdueGrace
}

// DescribeKeys gives the age of each declared key that has a value. Unless all is true, it
// leaves out those that have neither a certificate nor too great an age.
func DescribeKeys(in *Input, all bool) []report.KeyStatus {
	var keys []report.KeyStatus
	for i := range in.Keys {
		k := &in.Keys[i]
		if k.Spec == nil || !k.Published || !all && k.Expires.IsZero() && !tooOld(in, k) {
			continue
		}
		status := report.KeyStatus{
			Name: k.Name, Type: string(k.Spec.Type), Changed: k.Existed, AtLeast: k.AgeUnknown,
			MaxAgeSeconds: int64(k.Spec.MaxAge.Seconds()), TooOld: tooOld(in, k), Expires: k.Expires, Expiring: expiring(in, k),
		}
		if in.Service != nil && in.Spec.Targets(k.Name) {
			status.LastVerified = in.Service.ProvedAt
		}
		keys = append(keys, status)
	}
	return keys
}

// describeAge says why a value needs replacing, or is empty.
func describeAge(in *Input, k *Key) string {
	switch {
	case expiring(in, k) && k.Expires.Before(in.Now):
		return "holds a certificate that expired on " + state.Stamp(k.Expires.UTC().Truncate(time.Minute))
	case expiring(in, k):
		return "holds a certificate that expires on " + state.Stamp(k.Expires.UTC().Truncate(time.Minute)) + ", and that no pass will renew"
	case tooOld(in, k):
		return "is older than its `maxAge`: it has had this value since " + state.Stamp(k.Existed.UTC().Truncate(time.Minute)) + " or before"
	}
	return ""
}
