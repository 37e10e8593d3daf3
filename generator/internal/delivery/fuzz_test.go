package delivery

import (
	"maps"
	"testing"
)

// Whatever a pod template has, one restart covers the change, and a second would change nothing.
func FuzzStamp(f *testing.F) {
	for _, text := range []string{"", "default/app=3", "default/app=99, other/db=1,,x", "default/app=x=y,=1"} {
		f.Add(text, uint8(3))
	}
	f.Fuzz(func(t *testing.T, text string, seq uint8) {
		change := &Change{Secret: "app", Seq: 1 + int64(seq), LatestSeq: 2 + int64(seq)}
		before, stamped := parseStamp(text), parseStamp(text)
		stamped.add("default", change)
		after := parseStamp(stamped.String())
		if !after.covers("default", change) || after.String() != stamped.String() {
			t.Fatalf("%q became %q, which reads as %q", text, stamped, after)
		}
		delete(before, "default/app")
		if delete(after, "default/app"); !maps.Equal(before, after) {
			t.Fatalf("the other entries were %q, and are %q", before, after)
		}
	})
}
