package delivery

import (
	"errors"
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestEachMissingRightIsReportedOnceUntilItIsGranted(t *testing.T) {
	denied := func(verb, resource, name string) error {
		return apierrors.NewForbidden(schema.GroupResource{Resource: resource}, name, fmt.Errorf("User %q cannot %s resource %q", "us", verb, resource))
	}
	var c Client
	for i, step := range []struct {
		consequence string
		err         error
		warns       bool
	}{
		{"no refresh", denied("list", "externalsecrets", ""), true},
		{"no refresh", denied("list", "externalsecrets", ""), false},
		{"no refresh", denied("list", "secretstores", ""), true},
		{"no refresh", denied("patch", "externalsecrets", "a"), true},
		{"no refresh", denied("patch", "externalsecrets", "b"), false},
		{"no restart", nil, false},
		{"no refresh", denied("patch", "externalsecrets", "a"), false},
		{"no refresh", errors.New("broken"), true},
		{"no refresh", errors.New("broken"), true},
		{"no refresh", nil, false},
		{"no refresh", denied("patch", "externalsecrets", "a"), true},
	} {
		var warnings []string
		if c.warn(&warnings, step.consequence, step.err); (warnings != nil) != step.warns {
			t.Errorf("step %d, %v: got %q", i, step.err, warnings)
		}
	}
}
