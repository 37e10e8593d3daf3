package check

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/report"
)

// wantedKeys has, by Secret, the keys that the spec would have to declare, in the order in which they were met.
type wantedKeys map[string][]string

// maxSuggested bounds the keys suggested for one Secret, since each of its findings carries them all.
const maxSuggested = 200

// After maxFixBytes of suggestions, only the first finding for each Secret carries one.
const maxFixBytes = 16 << 20

func (w wantedKeys) add(secret, key string) {
	if keys := w[secret]; eso.ValidKeyName(key) && len(keys) < maxSuggested && !slices.Contains(keys, key) {
		w[secret] = append(keys, key)
	}
}

// suppliersOf guesses, for each key that a template lacks, the Secret that was meant to
// have it: one that is extracted whole, and best one whose name the key starts with.
func suppliersOf(c *eso.Consumer, keys []string) map[string]string {
	var candidates []string
	for _, ref := range c.References {
		if ref.Extract && ref.Remote.Property == "" && len(ref.Rewrites) == 0 {
			candidates = append(candidates, ref.Remote.Key)
		}
	}
	// Any other entry of dataFrom may be the one that has the key.
	if len(candidates) < len(c.Spec.DataFrom) || len(candidates) == 0 {
		return nil
	}
	simplify := func(name string) string { return strings.ToLower(separators.Replace(name)) }
	suppliers := map[string]string{}
	for _, key := range keys {
		i := slices.IndexFunc(candidates, func(name string) bool { return strings.HasPrefix(simplify(key), simplify(name)) })
		suppliers[key] = candidates[max(i, 0)]
	}
	return suppliers
}

var separators = strings.NewReplacer(".", "", "-", "", "_", "")

// addFixes writes the lines of spec that would declare what is missing. They
// declare it external: a value that is invented for another system's secret
// makes the ExternalSecret Ready and the login fail.
func (k *checker) addFixes() {
	findings := k.result.Findings
	for _, f := range findings {
		if declarable(f) {
			k.wanted.add(f.Secret, f.Key)
		}
	}
	fixes, size := map[string]string{}, 0
	for i, f := range findings {
		if declarable(f) && (size < maxFixBytes || fixes[f.Secret] == "") {
			if fixes[f.Secret] == "" {
				fixes[f.Secret] = declaration(f.Secret, k.Spec.Secret(f.Secret) != nil, k.wanted[f.Secret])
			}
			findings[i].Fix = fixes[f.Secret]
			size += len(fixes[f.Secret])
		}
	}
}

func declarable(f report.Finding) bool {
	return (f.Reason == report.ReasonUndeclaredSecret || f.Reason == report.ReasonUndeclaredKey || f.Reason == report.ReasonBadTemplate) &&
		eso.ValidSecretName(f.Secret) && (f.Key == "" || eso.ValidKeyName(f.Key))
}

func declaration(secret string, declared bool, keys []string) string {
	var lines strings.Builder
	if declared {
		fmt.Fprintf(&lines, "    # in the data of %s:\n", secret)
	} else {
		fmt.Fprintf(&lines, "- name: %s\n  data:\n", scalar(secret))
	}
	if len(keys) == 0 {
		// No key can have this name, so the spec is refused until a person has put in the real ones.
		lines.WriteString("    # No manifest names its keys. Write a line for each, in place of <KEY>.\n")
		keys = []string{"<KEY>"}
	}
	for _, key := range keys {
		fmt.Fprintf(&lines, "    - {key: %s, type: external, hint: \"who issues it, and how\"}\n", scalar(key))
	}
	return lines.String()
}

// scalar quotes a name that YAML would take for a number or the like.
func scalar(name string) string {
	text, _ := yaml.Marshal(name) // A string always can be.
	return strings.TrimSpace(string(text))
}
