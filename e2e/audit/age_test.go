package audit_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/secretseed/secretseed/e2e/harness"
)

type keyStatus struct {
	Name    string    `json:"name"`
	Changed time.Time `json:"changed"`
	AtLeast bool      `json:"atLeast"`
	TooOld  bool      `json:"tooOld"`
}

// keysOf returns what `status --keys` says, by SECRET/KEY.
func keysOf(f *harness.Site) map[string]keyStatus {
	type status struct {
		Secrets []struct {
			Name string      `json:"name"`
			Keys []keyStatus `json:"keys"`
		} `json:"secrets"`
	}
	keys := map[string]keyStatus{}
	for _, secret := range harness.JSON[status](f.Do("status", "--keys", "-o", "json")).Secrets {
		for _, key := range secret.Keys {
			keys[secret.Name+"/"+key.Name] = key
		}
	}
	return keys
}

func TestANewLiteralDoesNotHideAnOldKey(t *testing.T) {
	f := setUp(t)
	f.Create(harness.NewSecret("app", values{"token": "issued-elsewhere"}))
	f.Apply(`[{name: app, data: [{key: token, type: external}, {key: password}]}]`)
	before := keysOf(f)
	harness.NextSecond()
	f.Apply(`[{name: app, data: [{key: user, value: shop}, {key: token, type: external}, {key: password}]}]`)
	after := keysOf(f)
	for _, key := range []string{"app/token", "app/password"} {
		harness.Equal(t, key, after[key], before[key])
		harness.Equal(t, key+" is the older", after[key].Changed.Before(after["app/user"].Changed), true)
		harness.Equal(t, key+" has a lower bound", after[key].AtLeast, key == "app/token")
	}
	f.Do("status", "--keys", "--exit-code").Says("3 keys", "at least that old")
}

func TestAnImportedKeysAgeIsALowerBound(t *testing.T) {
	f := setUp(t)
	created := f.Create(harness.NewSecret("app", values{"token": "issued-elsewhere"})).CreationTimestamp
	f.Declare(f.OK("import").Stdout)
	key := keysOf(f)["app/token"]
	if !key.AtLeast || key.Changed.Sub(created.Time).Abs() > time.Minute {
		t.Errorf("got %+v for a Secret made at %s", key, created)
	}
}

func TestAValuePastItsMaxAgeIsReportedAndKept(t *testing.T) {
	for _, keyType := range []string{"password", "external"} {
		t.Run(keyType, func(t *testing.T) {
			f := setUp(t)
			f.Create(harness.NewSecret("app", values{"key": "issued-elsewhere"}))
			const text = `[{name: app, data: [{key: key, type: %s, maxAge: %s}]}]`
			lenient, strict := f.Spec(fmt.Sprintf(text, keyType, "90d")), f.Spec(fmt.Sprintf(text, keyType, "1s"))
			f.OK("apply", "-f", lenient)
			f.OK("status", "-f", lenient, "--exit-code")
			time.Sleep(1100 * time.Millisecond) // until the value is older than the strict limit
			f.Run("status", "-f", strict, "--exit-code").Expect(3).Says("maxAge")
			f.Run("status", "-f", strict, "--exit-code", "--keys").Expect(3).Says("too old")
			f.OK("status", "-f", strict)
			f.OK("apply", "-f", strict)
			harness.Equal(t, "the value", f.Value("app", "key"), "issued-elsewhere")
		})
	}
}

func TestAnOverdueRotationIsAFinding(t *testing.T) {
	f := setUp(t)
	f.Apply(`[{name: app, rotation: {every: 30d}, data: [{key: password}]}]`)
	f.Do("status", "--exit-code")
	f.SetClock("app", time.Now().AddDate(0, 0, -40))
	f.Try("status", "--exit-code").Expect(3).Says("overdue")
	f.Try("status", "--exit-code", "--keys").Expect(3).Says("overdue")
	f.Do("status")
}

func TestARefusedPasswordIsAFinding(t *testing.T) {
	f := setUp(t)
	f.Declare(`
- name: app
  rotation:
    target:
      exec:
        set: {command: [/bin/true], stdin: "{{ .password }}"}
        verify: {command: [/bin/sh, -c, "test ! -e refuse || exit 77"], stdin: "{{ .password }}"}
  data: [{key: password}]
`)
	f.Do("apply", "--allow-exec")
	f.Do("verify", "--allow-exec")
	f.Do("status", "--keys", "--exit-code").Says(" ago")
	f.WriteFile("refuse", "")
	f.Try("verify", "--allow-exec").Expect(3)
	f.Try("status", "--keys", "--exit-code").Expect(3).Says("app is refused")
	f.Try("status").Expect(1)
}

func TestACertificateNearItsEndIsReported(t *testing.T) {
	for days, status := range map[int]int{-1: 3, 10: 3, 300: 0} {
		t.Run(fmt.Sprint(days, " days"), func(t *testing.T) {
			f := setUp(t)
			end := time.Now().UTC().AddDate(0, 0, days)
			f.Create(harness.NewSecret("web", values{"tls.crt": selfSigned(t, newECKey(t), end)}))
			f.Declare(f.OK("import").Stdout)
			keys := f.WithSpec("status", "--keys", "--exit-code")
			keys.Env = append(keys.Env, "TZ=UTC")
			keys.Run().Expect(status).Says(end.Format(time.DateOnly))
			if status != 0 {
				f.Do("status").Says("certificate that expire")
			}
		})
	}
}
