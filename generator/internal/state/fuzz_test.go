package state

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

// Whatever opens is written in a form that opens, and then stays the same.
func FuzzRecord(f *testing.F) {
	for _, name := range recordFixtures {
		f.Add(fixture(f, name))
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, err := ParseRecord(text)
		if err != nil {
			return
		}
		once, err := r.Encode()
		if err != nil {
			return // JSON reads some times that it cannot write.
		}
		read, err := ParseRecord(once)
		if err != nil {
			t.Fatalf("cannot read what it wrote: %v", err)
		}
		if twice, err := read.Encode(); twice != once {
			t.Fatalf("wrote %s, and then %s, %v", once, twice, err)
		}
	})
}

// Whatever opens must take each further step of a rotation, and still open with the values that are valid.
func FuzzCompanion(f *testing.F) {
	for name, values := range companionFixtures {
		f.Add(fixture(f, name), strings.Join(values.Keys(), " "))
	}
	f.Fuzz(func(t *testing.T, index, slots string) {
		data := Values{}
		for slot := range strings.FieldsSeq(slots) {
			data[slot] = TextValue("the value in " + slot)
		}
		c, err := ParseCompanion(fixtureName, data.With(texts(indexKey, index)), "")
		if err != nil || c.Seq > maxSeq/2 || c.LastNumber > maxCount/2 {
			return
		}
		if _, err := json.Marshal(c); err != nil {
			return // JSON reads some times that it cannot write.
		}
		if c.Pending != nil {
			c.CommitPending(nil, time.Time{})
		}
		c.Trim(1)
		expectStored(t, c)
		if c.Overlap != nil {
			c.EndOverlap(true, noon)
		}
		rotate(c, "password", "six")
		c.Trim(1)
		expectStored(t, c)
	})
}

func expectStored(t *testing.T, c *Companion) {
	t.Helper()
	data, annotation, err := c.Encode()
	if err != nil {
		t.Fatal(err)
	}
	read, err := ParseCompanion(fixtureName, data, annotation)
	if err != nil {
		t.Fatalf("cannot read what it wrote: %v", err)
	}
	if !read.Current.Values.Holds(c.Current.Values) || c.Overlap != nil && !read.Overlap.Old.Values.Holds(c.Overlap.Old.Values) {
		t.Fatalf("a valid value is lost in %s", data[indexKey].Reveal())
	}
	if len(read.Log) != len(c.Log) {
		t.Fatalf("the log has %d entries, want %d", len(read.Log), len(c.Log))
	}
}

// Whatever opens says the same of each Secret once it is written again.
func FuzzRoster(f *testing.F) {
	f.Add(fixture(f, "v3/roster.json"), "db")
	f.Fuzz(func(t *testing.T, text, name string) {
		r, err := ParseRoster(texts(rosterKey, text))
		if err != nil {
			return
		}
		data, err := r.Encode()
		if err != nil {
			t.Fatal(err)
		}
		if read, err := ParseRoster(data); err != nil || read.Of(name) != r.Of(name) || read.Restored != r.Restored {
			t.Fatalf("read %+v, %v; want %+v", read, err, r)
		}
	})
}
