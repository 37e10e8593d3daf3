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

// noteRenewal comes before a certificate or a token is published anew, unless a commit is behind that.
func noteRenewal(in *Input) step.Step {
	keys := in.keys(func(k *Key) bool { return k.expires() && k.Published && k.Changes })
	if keys == nil || in.Companion == nil || in.Secret.Seq != in.Companion.Seq || in.claimedByAnother() {
		return nil
	}
	return step.Edit{Name: "renew", Weight: step.Harmless, Apply: func(c *state.Companion) { c.Renew(keys, in.Now) }}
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

const randomInTLS = "would be random text, which no TLS server can use; give it `type: privateKey`, `certificate` or `external`"
