package audit_test

import (
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestShReadsEveryValueOfEnvBackExactly(t *testing.T) {
	f := setUp(t)
	data := values{"QUOTES": `it's "so" '\''`, "LINES": "one\n\ntwo\n", "RUNS": "$(echo x) `echo x` $HOME", "SLASHES": `\n\\ \`, "EMPTY": ""}
	f.Create(harness.NewSecret("app", data))
	f.WriteFile("app.env", f.OK("get", "app", "-o", "env").Stdout)
	for key, want := range data {
		harness.Equal(t, key, shell(t, f, `. ./app.env; printf %s "$`+key+`"`).Expect(0).Stdout, want)
	}
}

func TestEnvRefusesWhatAShellCannotHold(t *testing.T) {
	f := setUp(t)
	f.Create(harness.NewSecret("app", values{"FINE": "yes", "tls.key": "x", "RAW": "a\x00b"}))
	harness.Equal(t, "output", f.Run("get", "app", "-o", "env").Expect(1).Says("app/tls.key", "app/RAW", "NUL").Stdout, "")
	harness.Equal(t, "one key", f.OK("get", "app", "FINE", "-o", "env").Stdout, "FINE='yes'\n")
	f.Run("history", "app", "-o", "env").Expect(2).Says("only for get")
}

func TestASuggestedCommandWorksWhenPasted(t *testing.T) {
	f := setUp(t)
	f.SpecFile = f.WriteFile("it's my/spec.yaml", `[{name: app, data: [{key: token, type: external}]}]`)
	why := f.Do("apply", "-o", "json").Pass().Secret("app").With("waiting")[0].Why
	f.Do("status").Says(why)
	shell(t, f, "printf issued | "+strings.TrimPrefix(why, "supply it with: ")).Expect(0)
	harness.Equal(t, "the token", f.Value("app", "token"), "issued")
}

// Without "--", the key would be taken for --verbose, and every key would be rotated.
func TestASuggestedCommandNamesAKeyThatLooksLikeAFlag(t *testing.T) {
	f := setUp(t)
	f.Create(harness.NewSecret("app", values{"-v": "short", "other": "kept"}))
	f.Declare(`[{name: app, data: [{key: -v, length: 20}, {key: other}, {key: --force, type: external}]}]`)
	app := f.Do("apply", "-o", "json").Pass().Secret("app")
	for _, entry := range append(app.With("kept"), app.With("waiting")...) {
		_, command, _ := strings.Cut(entry.Why, ": secretseed ")
		shell(t, f, "printf issued | secretseed "+command).Expect(0)
	}
	got := f.Values("app")
	harness.Equal(t, "the length of the rotated key", len(got["-v"]), 20)
	harness.Equal(t, "the other keys", []string{got["other"], got["--force"]}, []string{"kept", "issued"})
}
