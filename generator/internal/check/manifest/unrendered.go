package manifest

import (
	"regexp"
	"strconv"
	"strings"
)

// How to render what cannot be judged as it stands.
const (
	HelmAdvice = "pipe the chart's output: helm template CHART | secretseed check -f SPEC -"
	FluxAdvice = "pipe it through flux envsubst, with the variable set"
)

// Placeholder stands, in a copy's template, for what Helm or Flux will put there.
// It is a word, so that the text still parses as YAML and as a Go template.
const Placeholder = "__unrendered__"

// shownAction is how a Helm action appears in a name.
const shownAction = "{{…}}"

var (
	// Flux leaves $${NAME} alone.
	fluxVariable  = regexp.MustCompile(`(^|[^$])\$\{([A-Za-z_]\w*)[^}]*\}`)
	helmObject    = regexp.MustCompile(`\{\{[^}]*\.(Values|Release|Chart|Capabilities|Files)\b`)
	silentAction  = regexp.MustCompile(`^(/\*|(if|else|end|range|with|define|fail)\b|\$\w*\s*:?=)`)
	indentOfBlock = regexp.MustCompile(`\bn?indent\s+(\d+)`)
)

// Unrendered says what keeps the first such text from being literal, and how to render it.
// It is empty if they all are literal.
func Unrendered(texts ...string) string {
	for _, text := range texts {
		if strings.Contains(text, "{{") {
			return "it comes from a template; " + HelmAdvice
		}
		if why := UsesVariable(text); why != "" {
			return why
		}
	}
	return ""
}

// UsesVariable is Unrendered for Flux's variables alone.
func UsesVariable(text string) string {
	if !strings.Contains(text, "${") {
		return ""
	}
	if match := fluxVariable.FindStringSubmatch(text); match != nil {
		return "it uses the variable ${" + match[2] + "}; " + FluxAdvice
	}
	return ""
}

// WithoutVariables puts the Placeholder for each of Flux's variables.
func WithoutVariables(text string) string {
	for UsesVariable(text) != "" {
		text = fluxVariable.ReplaceAllString(text, "${1}"+Placeholder)
	}
	return text
}

func usesHelm(text []byte) bool { return helmObject.Match(text) }

// hole is a line on which Helm will put whole fields or entries.
type hole struct{ line, indent int }

// mask makes YAML of a Helm template, with the same line numbers. Conditions and
// loops are dropped, so their bodies count once. A value becomes the Placeholder.
func mask(text string) (string, []hole) {
	var masked strings.Builder
	var holes []hole
	done, line := 0, 1
	for _, a := range actionsOf(text) {
		start, end, body := a.start, a.end, a.body
		masked.WriteString(text[done:start])
		line += strings.Count(text[done:start], "\n")
		replacement := Placeholder
		literal, err := strconv.Unquote(body)
		switch column, alone := a.column, a.alone; {
		case err == nil:
			// This is how a chart hands braces on to the operator.
			replacement = literal
		case alone && silentAction.MatchString(body), strings.HasPrefix(body, "/*"):
			replacement = ""
		case alone:
			if match := indentOfBlock.FindStringSubmatch(body); match != nil {
				column, _ = strconv.Atoi(match[1]) // It is digits.
			}
			replacement, holes = "", append(holes, hole{line, column})
		}
		lines := strings.Count(text[start:end], "\n")
		masked.WriteString(replacement + strings.Repeat("\n", max(0, lines-strings.Count(replacement, "\n"))))
		done, line = end, line+lines
	}
	return masked.String() + text[done:], holes
}
