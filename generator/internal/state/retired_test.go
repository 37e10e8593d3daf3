package state

import (
	"fmt"
	"testing"
	"time"
)

func TestAValueStaysRetiredAfterItsVersionIsTrimmed(t *testing.T) {
	password := func(i int) string { return fmt.Sprint("long-password-", i) }
	c := companionWith("password", password(0))
	last := maxRetired + 100
	for i := 1; i <= last; i++ {
		rotate(c, "password", password(i))
		c.Trim(1)
	}
	remembered := storedAndRead(t, 1, c.Retired).Retired("db")
	for name, list := range map[string]Retired{"the companion": c.Retired, "the roster": remembered} {
		for i, want := range map[int]bool{0: true, last - 20: true, last - 1: true, last: false} {
			if list.Has("db", "password", TextValue(password(i))) != want {
				t.Errorf("%s: want retired to be %t for value %d", name, want, i)
			}
		}
	}
	if len(c.Retired) != maxRetired || len(remembered) != maxRemembered {
		t.Errorf("the lists have %d and %d entries", len(c.Retired), len(remembered))
	}
}

func TestAValueThatIsCurrentAgainIsNotRetired(t *testing.T) {
	c := companionWith("password", "one")
	rotate(c, "password", "two")
	c.Commit(Change{Version: Version{Number: 1, Cause: ByRollback, Bundle: Bundle{Values: texts("password", "one")}}}, time.Time{})
	if c.Retired.Has("db", "password", TextValue("one")) || !c.Retired.Has("db", "password", TextValue("two")) || c.Retired.Has("db", "other", TextValue("two")) {
		t.Errorf("the list is %v", c.Retired)
	}
}

// storedAndRead returns a roster of that many Secrets, each with that list, as the next pass finds it.
func storedAndRead(t *testing.T, secrets int, retired Retired) *Roster {
	t.Helper()
	seen := map[string]Standing{"db": Seen}
	for i := range secrets - 1 {
		seen[fmt.Sprint(i)] = Seen
	}
	roster := (*Roster)(nil).With(seen)
	for name := range seen {
		roster.Remember(name, retired)
	}
	data, err := roster.Encode()
	if err != nil || data.Size() > MaxSize {
		t.Fatalf("%d Secrets take %d bytes: %v", secrets, data.Size(), err)
	}
	read, err := ParseRoster(data)
	if err != nil {
		t.Fatal(err)
	}
	return read
}

func TestARosterOfAnySizeFitsAndNeedsNoSecondWrite(t *testing.T) {
	c := companionWith("password", "first")
	for i := range 2 * maxRemembered {
		rotate(c, "password", fmt.Sprint(i))
	}
	for _, secrets := range []int{1, 1800, 10_000, 16_000, 50_000} {
		if !storedAndRead(t, secrets, c.Retired).Remembers("db", c.Retired) {
			t.Errorf("with %d Secrets, each pass would write it again", secrets)
		}
	}
}
