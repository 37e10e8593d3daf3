package audit_test

import (
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestAdoptOnlyFailsRatherThanTouchAValue(t *testing.T) {
	before := values{"password": "Xk3mPq9ZrT2vLw8Y", "user": "shop"}
	for name, entry := range map[string]string{
		"a misspelt Secret": `{name: ap, data: [{key: password}]}`,
		"a misspelt key":    `{name: app, data: [{key: pasword}]}`,
		"another literal":   `{name: app, data: [{key: user, value: admin}]}`,
		"a new derived key": `{name: app, data: [{key: password}, {key: url, template: "db://{{ .password }}"}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			f.Create(harness.NewSecret("app", before))
			f.Declare("[" + entry + "]")
			f.Try("plan", "--adopt-only").Expect(1).Says("--adopt-only")
			f.ExpectOnlyRosterWrites(func() { f.Try("apply", "--adopt-only").Expect(1).Says("blocked") })
			harness.Equal(t, "the values", f.Values("app"), before)
		})
	}
}

func TestAdoptOnlyAdoptsAndStartsNoRotation(t *testing.T) {
	f := setUp(t)
	before := values{"password": "Xk3mPq9ZrT2vLw8Y"}
	f.Create(harness.NewSecret("app", before))
	f.OK("apply", "--adopt-only", "-f", f.Spec(`[{name: app, rotation: {every: 90d}, data: [{key: password}]}]`)).Says("adopted")
	f.Run("apply", "--adopt-only", "-f", f.Spec(`[{name: app, rotation: {every: 90d, generation: 1}, data: [{key: password}]}]`)).Expect(1)
	harness.Equal(t, "the values", f.Values("app"), before)
}

func TestAnAdoptedValueIsHeldOnlyToALengthThatTheSpecStates(t *testing.T) {
	f := setUp(t)
	f.Create(harness.NewSecret("app", values{"unstated": "Xk3mPq9ZrT2vLw8Y", "bytes": "AAECAwQFBgcICQoLDA0ODw==", "stated": "Xk3mPq9ZrT2vLw8Y"}))
	f.Apply(`[{name: app, data: [{key: unstated}, {key: bytes, type: bytes}, {key: stated, length: 32}]}]`)
	var nagged []string
	for _, entry := range f.Do("apply", "-o", "json").Pass().Secret("app").Entries {
		nagged = append(nagged, entry.Key)
	}
	harness.Equal(t, "keys reported", nagged, []string{"stated"})
}

func TestStatusCountsTheSecretsThatNoSpecCovers(t *testing.T) {
	f := setUp(t)
	f.Apply(`[{name: app, rotation: {every: 90d}, data: [{key: password}]}, {name: issued, data: [{key: token, type: external}]}]`)
	for _, name := range []string{"issued", "stray", "other"} {
		f.Create(harness.NewSecret(name, values{"token": "x"}))
	}
	f.Do("status").Says("no spec covers 2 other Secrets")
}
