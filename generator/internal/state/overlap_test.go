package state

import (
	"strings"
	"testing"
	"time"
)

func TestTrimmingSparesTheLastVersionThatTheServiceIsKnownToHave(t *testing.T) {
	now := time.Now()
	c := NewCompanion("db", 0, ByCreation, now)
	c.Add("password", TextValue("proved"), SavedRecord{})
	c.Prove(Proof{Account: "app", Keys: []string{"password"}, At: now})
	for i := range 2 * maxLog {
		c.Commit(Change{Version: Version{Bundle: Bundle{Values: texts("password", strings.Repeat("x", i+1))}}}, now)
		c.Trim(1)
	}
	if len(c.History) != 2 || c.History[0].Values["password"].Reveal() != "proved" || len(c.Log) != maxLog {
		t.Errorf("it has %d earlier versions, from number %d, and a log of %d", len(c.History), c.History[0].Number, len(c.Log))
	}
}
