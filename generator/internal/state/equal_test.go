package state

import (
	"reflect"
	"testing"
)

// A field that Equal missed would never be written to a Secret that has the rest already.
func TestRecordsThatDifferInAnyFieldAreNotEqual(t *testing.T) {
	full := Record{
		Seq: 1, Keys: map[string]KeyRecord{"a": {Origin: Generated}}, Labels: []string{"a"}, Annotations: []string{"a"},
		Sources: map[string]int64{"a": 1}, Handled: Handled{Generation: 1},
	}
	if stored := full; !full.Equal(&stored) {
		t.Error("a record differs from its copy")
	}
	for field := range reflect.TypeFor[Record]().Fields() {
		other := full
		reflect.ValueOf(&other).Elem().FieldByIndex(field.Index).SetZero()
		if field.Name != "Format" && full.Equal(&other) {
			t.Errorf("records with another %s are equal", field.Name)
		}
	}
}
