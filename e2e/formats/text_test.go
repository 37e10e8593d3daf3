package formats_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestSpecialPasswordsSurviveUnquoted(t *testing.T) {
	t.Parallel()
	text := "- name: app\n  data:\n"
	var lines struct{ env, yaml string }
	for length := 4; length <= 64; length++ {
		key := fmt.Sprint("P", length)
		text += fmt.Sprintf("    - {key: %s, length: %d, special: true}\n", key, length)
		lines.env += fmt.Sprintf("%s={{ .%[1]s }}\n", key)
		lines.yaml += fmt.Sprintf("%s: {{ .%[1]s }}\n", key)
	}
	f := applied(t, text+fmt.Sprintf("    - {key: env, template: %q}\n    - {key: yaml, template: %q}\n", lines.env, lines.yaml))
	values := f.Values("app")
	var fromYAML map[string]string
	harness.Must(t, yaml.UnmarshalStrict([]byte(values["yaml"]), &fromYAML))
	fromShell := run(t, "", "sh", "-c", `set -a; . "$0"; env`, file(t, values["env"]))
	for length := 4; length <= 64; length++ {
		key := fmt.Sprint("P", length)
		password := f.Value("app", key)
		harness.Equal(t, "from YAML", fromYAML[key], password)
		harness.Equal(t, "from a URL", passwordIn(t, "postgres://app:"+password+"@db/app"), password)
		harness.Equal(t, "as a shell word", run(t, "printf %s "+password, "sh"), password)
		if !strings.Contains("\n"+fromShell, "\n"+key+"="+password+"\n") {
			t.Errorf("a shell did not read %s=%s from .env", key, password)
		}
	}
}

func passwordIn(t *testing.T, text string) string {
	t.Helper()
	u, err := url.Parse(text)
	harness.Must(t, err)
	password, _ := u.User.Password()
	return password
}

func TestOpenSSLAgreesWithTheEncodingsAndFilters(t *testing.T) {
	t.Parallel()
	f := applied(t, `
- name: app
  data:
    - {key: raw, type: bytes, length: 100, encoding: raw}
    - {key: base64, type: bytes, length: 100}
    - {key: encoded, template: "{{ .raw | b64enc }}"}
    - {key: digest, template: "{{ .raw | sha256 }}"}
`)
	v := f.Values("app")
	harness.Equal(t, "b64enc", v["encoded"], strings.TrimSpace(run(t, v["raw"], "openssl", "base64", "-A")))
	harness.Equal(t, "sha256", v["digest"], strings.Fields(run(t, v["raw"], "openssl", "dgst", "-sha256", "-r"))[0])
	if decoded := run(t, v["base64"], "openssl", "base64", "-d", "-A"); len(decoded) != 100 || len(v["raw"]) != 100 {
		t.Errorf("got %d and %d bytes, want 100", len(decoded), len(v["raw"]))
	}
}
