package manifest

import (
	"strings"
	"testing"
)

// Masking keeps a chart's line numbers and its plain text, and no variable of Flux outlasts its removal.
func FuzzUnrendered(f *testing.F) {
	f.Add("{{- if .Values.on }}\na: {{ .Values.a | quote }}\n  {{- toYaml .Values.b\n | nindent 4 }}\n{{/* }} */}}{{ `{{ .c }}` }}\n{{ end }}")
	f.Add(`a: ${A}${B:=c} $${D} {{ "{{" }}`)
	f.Fuzz(func(t *testing.T, text string) {
		masked, holes := mask(text)
		before, after := strings.Count(text, "\n"), strings.Count(masked, "\n")
		// A string in an action may spell out further line breaks.
		if after < before || after > before && !strings.Contains(text, `\`) || !strings.Contains(text, "{{") && masked != text {
			t.Fatalf("%q became %q", text, masked)
		}
		for _, h := range holes {
			if h.line < 1 || h.line > before+1 || h.indent < 0 {
				t.Fatalf("%q has the hole %+v", text, h)
			}
		}
		if plain := WithoutVariables(text); UsesVariable(plain) != "" || UsesVariable(text) == "" && plain != text {
			t.Fatalf("%q without variables is %q", text, plain)
		}
	})
}
