package delivery

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

var (
	autoReflected = map[string]string{reflectionAllowed: "true", reflectionAuto: "true"}
	ofReflector   = reflects + ": global-secrets/db"
)

// mirrored has no ExternalSecret. db has the annotations.
func mirrored(t *testing.T, annotations map[string]string) *world {
	t.Helper()
	w := newWorld(t)
	w.Delete("externalsecrets", "shop", "login")
	w.scope.Sources[0].Annotations = mirrorAnnotations(annotations)
	return w
}

// mirror adds a Secret in the namespace shop.
func (w *world) mirror(name, annotations, password string, written int) {
	w.Put("secrets", fmt.Sprintf("{metadata: {namespace: shop, name: %s, annotations: {%s}, managedFields: [{time: %s}]}, data: {password: %s}}",
		name, annotations, second(written).Format(time.RFC3339), base64.StdEncoding.EncodeToString([]byte(password))))
}

func TestAMirrorHoldsUntilItHasTheNewValueAndItsPodsAreNew(t *testing.T) {
	for kind, c := range map[string]struct {
		source            map[string]string
		name, annotations string
	}{
		"Reflector's own":    {autoReflected, "db", ofReflector},
		"Reflector, by hand": {map[string]string{reflectionAllowed: "True"}, "other", ofReflector},
		"pushed":             {map[string]string{replicateTo: "sh.*"}, "db", replicatedVersion + ": '7'"},
		"pushed by label":    {map[string]string{replicateToMatching: ""}, "db", replicatedVersion + ": '7'"},
		"pulled":             {map[string]string{replicationAllowed: "true"}, "other", replicateFrom + ": global-secrets/db"},
	} {
		t.Run(kind, func(t *testing.T) {
			w := mirrored(t, c.source)
			w.mirror(c.name, c.annotations, "old", 3)
			w.deployment(asksRestart)
			w.pod("early", 4, c.name, "password", asksRestart)
			w.pod("other-key", -9, c.name, "host", "")
			f := w.advance(Options{})
			expect(t, "while it is stale", f.Holders, "[Secret shop/"+c.name+" Pod shop/early]")
			if expect(t, "restarts", states(f), "[waiting]"); !f.Delivered.IsZero() || !f.Unfinished {
				t.Errorf("got %#v", f)
			}

			w.mirror(c.name, c.annotations, "new", 5)
			w.pod("late", 6, c.name, "password", "")
			f = w.advance(Options{})
			expect(t, "once it has the value", f.Holders, "[Pod shop/early]")
			expect(t, "restarts", states(f), "[rolling]")
			expect(t, "delivered", f.Delivered, second(5).String())
		})
	}
}

func TestASecretThatOnlyHasAMirrorsNameHoldsNothing(t *testing.T) {
	w := mirrored(t, autoReflected)
	w.pod("old", -9, "db", "password", "")
	for _, annotations := range []string{"", reflects + ": elsewhere/db", replicatedVersion + ": '7'"} {
		w.mirror("db", annotations, "old", -9)
		expect(t, annotations, w.advance(Options{}).Holders, "[]")
	}
}

func TestNoSecretOfAnotherNamespaceIsAskedForUnlessOursIsMirrored(t *testing.T) {
	w := mirrored(t, map[string]string{reflectionAllowed: "false", "note": "true"})
	w.advance(Options{})
	for _, r := range w.Requests("") {
		if r.Resource == "secrets" {
			t.Error(r)
		}
	}
}

func TestMirrorsThatCannotBeReadHoldUntilTheRightIsGranted(t *testing.T) {
	w := mirrored(t, autoReflected)
	w.mirror("db", ofReflector, "new", 1)
	w.pod("old", -9, "db", "password", "")
	w.Answer("GET secrets", http.StatusForbidden)
	f := w.advance(Options{})
	expect(t, "holders", f.Holders, "[Secret global-secrets/db]")
	if why := f.Holders[0].Why; f.Unfinished || !strings.Contains(why, "resourceNames: [db]") || strings.Contains(why, "maxOverlap") {
		t.Errorf("got %#v", f)
	}

	w.Grant("secrets", "db")
	expect(t, "with the right to that name", w.advance(Options{}).Holders, "[Pod shop/old]")
	w.scope.Sources[0].Annotations = map[string]string{reflectionAllowed: "true"}
	expect(t, "if mirrors may have any name", w.advance(Options{}).Holders, "[Secret global-secrets/db Pod shop/old]")
}

func TestTakingTheAnnotationsAwayReleasesNoMirror(t *testing.T) {
	w := mirrored(t, autoReflected)
	w.mirror("db", ofReflector, "new", -9)
	w.pod("old", -5, "db", "password", "")
	w.change.Seq = 0
	w.advance(Options{})

	// Reflector then deletes its mirrors.
	w.change.Seq, w.scope.Sources[0].Annotations = 5, nil
	w.Delete("secrets", "shop", "db")
	expect(t, "holders", w.advance(Options{}).Holders, "[Pod shop/old]")
	w.Answer("GET secrets", http.StatusForbidden)
	expect(t, "when mirrors cannot be read", w.advance(Options{}).Holders, "[Secret global-secrets/db Pod shop/old]")
}
