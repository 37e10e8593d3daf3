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
	for name, list := range map[string]Retired{"the companion": c.Retired, "the record": c.Retired.ForRecord()} {
		for i, want := range map[int]bool{0: true, last - 20: true, last - 1: true, last: false} {
			if list.Has("db", "password", TextValue(password(i))) != want {
				t.Errorf("%s: want retired to be %t for value %d", name, want, i)
			}
		}
	}
	if len(c.Retired) != maxRetired || len(c.Retired.ForRecord()) != maxRetiredInRecord {
		t.Errorf("the lists have %d and %d entries", len(c.Retired), len(c.Retired.ForRecord()))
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

func TestAShortValueLeavesNoFingerprintInAnAnnotation(t *testing.T) {
	c := companionWith("pin", "1234")
	if rotate(c, "pin", "5678"); len(c.Retired) != 1 || len(c.Retired.ForRecord()) != 0 {
		t.Errorf("the companion has %v, and the record %v", c.Retired, c.Retired.ForRecord())
	}
}
