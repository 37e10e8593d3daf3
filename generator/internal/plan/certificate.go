package plan

import (
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// expires is true for a derived key that is made anew from time to time.
func (k *Key) expires() bool {
	return k.Spec != nil && k.Spec.Type.Expires()
}

// Roots names the Secret's root certificates whose private keys are among those.
func Roots(secret *specs.Secret, keys []string) []string {
	var roots []string
	for _, key := range secret.Keys {
		if c := key.Certificate; c != nil && c.IsCA && c.Issuer == nil && slices.Contains(keys, key.Inputs[0].Key) {
			roots = append(roots, key.Name)
		}
	}
	return roots
}

// firstWait returns the wait that a change to those keys starts with, which is none unless it replaces a root.
func firstWait(in *Input, keys []string) state.Wait {
	switch {
	case Roots(in.Spec, keys) == nil:
		return ""
	case in.overlap() != nil && in.overlap().Wait == state.ForBundles:
		// This is a rollback to the root that still issues. Any other may not have reached every bundle.
		return state.ForLeaves
	}
	return state.ForBundles
}

func issueAnew() *Step {
	why := "its new root is in the bundles, so it now issues the leaves"
	return &Step{Kind: IssueAnew, Entries: []report.Entry{{Action: report.Updated, Why: why}}}
}

// noteRenewal comes before a certificate or a token is published anew, unless a commit is behind that.
func noteRenewal(in *Input) *Step {
	keys := in.keys(func(k *Key) bool { return k.expires() && k.Published && k.Changes })
	if keys == nil || in.Companion == nil || in.Secret.Seq != in.Companion.Seq || in.claimedByAnother() {
		return nil
	}
	return &Step{Kind: Renew, Keys: keys}
}

// renewalWake is when the first of the Secret's values is due for renewal, or starts to be reported as old. It may be zero.
func renewalWake(in *Input) time.Time {
	var wake time.Time
	for _, k := range in.Keys {
		times := []time.Time{k.RenewAt, k.Expires.Add(-expiryNotice)}
		if k.Spec != nil && k.Spec.MaxAge > 0 {
			times = append(times, k.Existed.Add(k.Spec.MaxAge+time.Second))
		}
		for _, t := range times {
			if t.After(in.Start) {
				wake = sooner(wake, t)
			}
		}
	}
	return wake
}

const randomInTLS = "would be random text, which no TLS server can use; give it `type: privateKey`, `certificate` or `external`"

// blockRandomInTLS lets an adopted certificate go on working.
func blockRandomInTLS(in *Input) *Step {
	k := in.first(func(k *Key) bool { return k.missing() && k.Spec.RandomInTLS })
	if k == nil || !in.is(Apply) {
		return nil
	}
	return block(k.Name, randomInTLS)
}
