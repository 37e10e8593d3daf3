// Package importer writes a spec for Secrets that already exist. Of a value, the
// spec tells only its kind and its size.
package importer

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// Request says what to make of the Secrets.
type Request struct {
	Namespace, Owner string
	// Named is true if the user chose the Secrets one by one.
	Named bool
	// Generated are globs of the form SECRET/KEY, for the keys that secretseed may make.
	Generated []string
}

// Check says what is wrong with the request, whatever the Secrets are.
func (r Request) Check() error {
	for _, glob := range r.Generated {
		secret, key, _ := strings.Cut(glob, "/")
		if _, err := path.Match(glob, ""); err != nil || secret == "" || key == "" || strings.Contains(key, "/") {
			return fmt.Errorf("--generated %q is not of the form SECRET/KEY, such as 'gitea.admin/password' or '*/password'", glob)
		}
	}
	if !valid(heading(r)) {
		return fmt.Errorf("a spec cannot have the namespace %q and the owner %q", r.Namespace, r.Owner)
	}
	return nil
}

// Write returns the spec for secrets. Every error is a mistake in the request.
func Write(request Request, secrets map[string]*kube.Secret) (*report.Import, error) {
	w := writer{Request: request, result: &report.Import{Namespace: request.Namespace, Secrets: []string{}}, matched: map[string]bool{}}
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		secret := secrets[name]
		// Another controller's Secret is imported if it is named.
		if request.Named {
			if why := whyUndeclarable(secret.Outline(), request.Owner); why != "" {
				return nil, fmt.Errorf("%s cannot be imported: %s", name, why)
			}
		} else if why := WhySkipped(secret.Outline(), request.Owner); why != "" {
			w.result.Skipped = append(w.result.Skipped, report.Skipped{Name: name, Why: why})
			continue
		}
		w.result.Secrets = append(w.result.Secrets, name)
		entries = append(entries, w.entry(secret))
	}
	for _, glob := range request.Generated {
		if !w.matched[glob] {
			return nil, fmt.Errorf("--generated %q matches no key of the Secrets that are imported%s", glob, whyItsSecretIsSkipped(glob, w.result.Skipped))
		}
	}
	if len(entries) > 0 {
		w.result.Spec = preamble + heading(request) + strings.Join(entries, "\n")
	}
	return w.result, nil
}

const preamble = `# secretseed never makes up or rotates an external key. If nothing else issues one, use the
# line in the comment beside it: the value is kept, and can then be rotated.
# Add "irreplaceable: true" to such a line if data is encrypted with the key.
`

func heading(r Request) string {
	text := "version: 1\nnamespace: " + scalar(r.Namespace) + "\n"
	if r.Owner != specs.DefaultOwner {
		text += "owner: " + scalar(r.Owner) + "\n"
	}
	return text + "secrets:\n"
}

// writer is the state of one call to Write.
type writer struct {
	Request
	result *report.Import
	// matched has the globs that have matched a key.
	matched map[string]bool
}

// entry is a Secret's lines of the spec.
func (w *writer) entry(secret *kube.Secret) string {
	if secret.Labels[state.OwnerLabel] != "" {
		w.warn("%s is already managed by secretseed; keep the lines of its own spec, since an import knows nothing of rotation or derived keys", secret.Name)
	}
	name, data := "  - name: "+scalar(secret.Name)+"\n", "    data:\n"
	for _, key := range secret.Values.Keys() {
		data += "      - " + w.keyLine(secret, key) + "\n"
	}
	// Kubernetes allows types that a spec refuses as misspelt. With no `type`, a Secret keeps its own.
	if typed := name + "    type: " + scalar(secret.Type) + "\n" + data; secret.Type != "Opaque" && valid(typed) {
		return typed
	}
	return name + data
}

func (w *writer) keyLine(secret *kube.Secret, key string) string {
	external := "{key: " + scalar(key) + ", type: external}"
	generated, obstacle := generatedLine(secret, key)
	switch asked := w.isGenerated(secret.Name + "/" + key); {
	case obstacle != "":
		if asked {
			w.warn("%s/%s stays external: %s", secret.Name, key, obstacle)
		}
		return external + "  # " + obstacle
	case asked:
		return generated
	}
	return external + "  # or " + generated
}

var userKey = regexp.MustCompile(`(?i)(^|[_.-])user([_-]?name)?$`)

// generatedLine declares a key as a random one, or else says why it cannot be one.
func generatedLine(secret *kube.Secret, key string) (line, obstacle string) {
	switch {
	case secret.Writer() != "":
		return "", "another controller writes it"
	case secret.Immutable:
		return "", "the Secret is immutable"
	case secret.Values[key].Empty():
		// As a random key it would count as missing, and get a value.
		return "", "it is empty"
	case userKey.MatchString(key):
		return "", "it looks like a user's name"
	}
	for _, other := range secret.Values.Keys() {
		if part := secret.Values[other]; part.Len() < secret.Values[key].Len() && recognize(part) != "" && !userKey.MatchString(other) && value.Embeds(secret.Values[key], part) {
			return "", "it contains " + other + ": make it a template before you rotate that"
		}
	}
	fields := recognize(secret.Values[key])
	line = "{key: " + scalar(key) + ", " + fields + "}"
	switch spec, err := read("- {name: secret, data: [{key: key, " + fields + "}]}"); {
	case fields == "" || err != nil:
		return "", "it is not a kind of value that is made at random"
	case len(spec.Warnings) > 0:
		return "", "a new value of its form and size would be easy to guess"
	case eitherBase64(secret.Values[key]):
		return "", "it could be base64 or base64url: write " + line + ", with encoding: base64url if its reader needs that"
	}
	return line, ""
}

func (w *writer) isGenerated(ref string) (found bool) {
	for _, glob := range w.Generated {
		if matches, _ := path.Match(glob, ref); matches {
			w.matched[glob], found = true, true
		}
	}
	return found
}

func (w *writer) warn(format string, args ...any) {
	w.result.Warnings = append(w.result.Warnings, fmt.Sprintf(format, args...))
}

func whyItsSecretIsSkipped(glob string, skipped []report.Skipped) string {
	name, _, _ := strings.Cut(glob, "/")
	if i := slices.IndexFunc(skipped, func(s report.Skipped) bool { return s.Name == name }); i >= 0 {
		return fmt.Sprintf(" (%s is left out: %s)", name, skipped[i].Why)
	}
	return ""
}
