package state

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func texts(pairs ...string) Values {
	values := Values{}
	for i := 0; i < len(pairs); i += 2 {
		values[pairs[i]] = TextValue(pairs[i+1])
	}
	return values
}

func TestADamagedOrNewerCompanionIsRefusedWithoutQuotingIt(t *testing.T) {
	index := fixture(t, "v1/index.json")
	edit := func(old, next string) Values { return fixtureData(strings.Replace(index, old, next, 1)) }
	without := func(key string) Values {
		data := fixtureData(index)
		delete(data, key)
		return data
	}
	for want, data := range map[string]Values{
		"no index.json":            without(indexKey),
		"lists under v1 is gone":   without("v1.password"),
		"does not list":            fixtureData(index).With(texts("v9.password", "hunter2")),
		"not the JSON":             fixtureData("hunter2"),
		"no format version":        edit(`"version":1,`, ""),
		"format 4":                 edit(`"version":1`, `"version":4`),
		"format 5":                 fixtureData(`{"seq":"hunter2","version":5}`),
		"another Secret":           edit(`"secret":"db"`, `"secret":"hunter2"`),
		"out of range":             edit(`"seq":4`, `"seq":0`),
		"numbers do not add up":    edit(`"number":1`, `"number":3`),
		"pending version":          edit(`"number":5`, `"number":3`),
		"current values disagree":  edit(`"since":4`, `"since":5`),
		"keys and its current val": edit(`"keys":{"master"`, `"keys":{"other"`),
	} {
		_, err := ParseCompanion(fixtureName, data, "")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
		if errors.Is(err, ErrNewer) != strings.HasPrefix(want, "format") {
			t.Errorf("%q: wrong kind of error: %v", want, err)
		}
	}
}

func TestAtTheSizeLimitTheOldestHistoryGoesFirst(t *testing.T) {
	large := func(fill string, kib int) string { return strings.Repeat(fill, kib<<10) }
	c := companionWith("key", large("a", 300))
	for _, fill := range []string{"b", "c", "d"} {
		rotate(c, "key", large(fill, 300))
	}
	if data, _, err := c.Encode(); err != nil || data.Size() > MaxSize || numbers(c) != "2 3" {
		t.Errorf("kept versions %s: %v", numbers(c), err)
	}
	rotate(c, "key", large("e", 800))
	if _, _, err := c.Encode(); !errors.Is(err, ErrTooLarge) {
		t.Errorf("with no room for the value that it replaces: %v", err)
	}
}

func TestAnyCourseOfChangesSurvivesStoring(t *testing.T) {
	keys := rapid.SampledFrom([]string{"a", "index.json", "current.a", strings.Repeat("k", maxKeyLength)})
	rapid.Check(t, func(t *rapid.T) {
		c := companionWith("a", "first")
		for range rapid.IntRange(0, 12).Draw(t, "changes") {
			key, v := keys.Draw(t, "key"), NewValue(rapid.SliceOfN(rapid.Byte(), 1, 2).Draw(t, "value"))
			change := Change{Version: Version{Cause: BySet, Bundle: Bundle{Values: Values{key: v}}}}
			switch op := rapid.IntRange(0, 2).Draw(t, "op"); {
			case !c.Current.Values.Has(key):
				c.Add(key, v, SavedRecord{})
			case c.Pending != nil && op == 0:
				c.Abandon("op", time.Time{})
			case c.Pending != nil:
				c.CommitPending(nil, time.Time{})
			case op == 0:
				c.Stage(change, time.Time{})
			default:
				c.Commit(change, time.Time{})
			}
		}
		data, _, err := c.Encode()
		if err != nil {
			t.Fatal(err)
		}
		read, err := ParseCompanion(fixtureName, data, "")
		if err != nil {
			t.Fatal(err)
		}
		for i, b := range c.bundles() {
			if !maps.EqualFunc(b.Values, read.bundles()[i].Values, Value.Equal) {
				t.Fatalf("the values of %s changed", b.name)
			}
		}
		for slot := range data {
			if len(slot) > maxKeyLength {
				t.Fatalf("a slot's name has %d characters", len(slot))
			}
		}
	})
}

func TestTheValuesOfAFullSecretFitBesideAnIndexInAnAnnotation(t *testing.T) {
	full := strings.Repeat("a", MaxSize)
	data, annotation, err := companionWith("key", full).Encode()
	if err != nil || data.Size() != MaxSize {
		t.Fatalf("wrote %d bytes: %v", data.Size(), err)
	}
	if read, err := ParseCompanion(fixtureName, data, annotation); err != nil || read.Current.Values["key"].Reveal() != full {
		t.Errorf("it does not open whole: %v", err)
	}
}

func TestAccountsAreFoundWithoutParsingWhereverTheIndexIs(t *testing.T) {
	c := NewCompanion("db", 0, ByCreation, Now())
	want := []string{`a"<é>@db`, "", "b@db"}
	for i, key := range []string{"a.b*", "account", "keys"} {
		c.Add(key, TextValue("value"), SavedRecord{AccountTurn: AccountTurn{Account: want[i], Turn: 1}})
	}
	data, _, err := c.Encode()
	if err != nil {
		t.Fatal(err)
	}
	if inData, inAnnotation := AccountsIn(data, ""), AccountsIn(nil, data[indexKey].Reveal()); !slices.Equal(inData, want) || !slices.Equal(inAnnotation, want) {
		t.Errorf("got %q and %q, want %q", inData, inAnnotation, want)
	}
}
