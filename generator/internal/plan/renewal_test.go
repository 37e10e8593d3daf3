package plan

import (
	"testing"
	"time"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/specs"
)

func TestTheLoopWakesForTheNextThingThatHappensToAKey(t *testing.T) {
	start := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		maxAge, renewIn, expiresIn time.Duration
		want                       time.Time
	}{
		"a renewal":                  {renewIn: time.Hour, expiresIn: 2 * expiryNotice, want: start.Add(time.Hour)},
		"the notice of an expiry":    {renewIn: 2 * time.Hour, expiresIn: expiryNotice + time.Hour, want: start.Add(time.Hour)},
		"a value that grows too old": {maxAge: time.Hour, want: start.Add(time.Hour + time.Second)},
		"only what has passed":       {renewIn: -time.Hour, expiresIn: time.Hour},
	} {
		k := Key{Spec: &specs.Key{MaxAge: c.maxAge}, Age: Age{Existed: start, RenewAt: start.Add(c.renewIn), Expires: start.Add(c.expiresIn)}}
		in := &Input{Input: change.Input{Spec: &specs.Secret{}, Start: start, Now: start}, Keys: []Key{k}}
		if got := finish(in).Until; !got.Equal(c.want) {
			t.Errorf("%s: wakes at %v, want %v", name, got, c.want)
		}
	}
}
