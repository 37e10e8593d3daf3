package plan

import (
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
)

// expires is true for a derived key that is made anew from time to time.
func (k *Key) expires() bool {
	return k.Spec != nil && k.Spec.Type.Expires()
}

// noteRenewal comes before a literal or derived key gets another value with no commit behind that, here or in a source.
func noteRenewal(in *Input) step.Step {
	keys := in.keys(func(k *Key) bool {
		return k.Spec != nil && !k.kept() && k.Published && k.Changes && (k.expires() || !k.FollowsSource)
	})
	if keys == nil || in.Companion == nil || in.Secret.Seq != in.Companion.Seq || in.ClaimedByAnother() {
		return nil
	}
	return step.Edit{Name: "renew", Weight: step.Harmless, Apply: func(c *state.Companion) { c.Renew(keys, in.Now) }}
}

// renewPinned takes a new certificate for the same key through an overlap. No command publishes one that the spec has since outdated.
func renewPinned(in *Input) step.Step {
	keys := in.keys(func(k *Key) bool { return k.Superseded })
	if o := in.Overlap(); keys == nil || !in.Exists || !in.is(Apply) && (o == nil || o.Next == nil) {
		return nil
	}
	return in.begin(step.Change{Keys: keys, Cause: state.ByRenewal})
}

// noteRevival comes before a wrong value is put right. Pods may have started with it, so they
// are restarted, and an overlap counts its holders anew: the wrong value may be its old one.
func noteRevival(in *Input) step.Step {
	c, o := in.Companion, in.Overlap()
	keys := in.keys(func(k *Key) bool {
		return k.Saved && k.Changes && (k.Revived || k.Published && o.Awaits(k.Name) && !o.Published.IsZero())
	})
	if keys == nil || in.ClaimedByAnother() || c.Renewal != nil && c.Renewal.Seq == c.Seq && c.Seq > in.Secret.Seq && !c.Renewal.At.Before(in.Start) {
		return nil
	}
	return step.Edit{Name: "note revival", Weight: step.Harmless, Apply: func(c *state.Companion) { c.Correct(keys, in.Secret.WrittenAt, in.Now) }}
}

// renewalWake is when the first of the Secret's values is due for renewal, or starts to be reported as old. It may be zero.
func renewalWake(in *Input) time.Time {
	var wake time.Time
	for _, k := range in.Keys {
		wake = state.FirstAfter(in.Start, wake, k.RenewAt, k.Expires.Add(-expiryNotice))
		if k.Spec != nil && k.Spec.MaxAge > 0 {
			wake = state.FirstAfter(in.Start, wake, k.Existed.Add(k.Spec.MaxAge+time.Second))
		}
	}
	return wake
}
