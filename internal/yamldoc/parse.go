package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

const unquotedBraces = `"{{" outside quotes starts a YAML mapping: put the whole value in quotes, or render the file first if it is a Helm template`

var (
	libraryPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	quotedText    = regexp.MustCompile(`"(\\.|[^"\\])*"|'[^']*'`)
)

// strayText is what breaks a file some lines before the parser notices.
var strayText = []struct {
	pattern *regexp.Regexp
	message string
}{
	{regexp.MustCompile(`^<<<<<<< `), "the file has an unresolved merge conflict"},
	{regexp.MustCompile("^```"), "this line is a Markdown code fence: remove it, and the one at the end"},
	{regexp.MustCompile(`^[ \t]*(// |/\* )`), `JSON has no comments, and YAML's start with "#"`},
	{regexp.MustCompile(`^[ -]*([\w.-]+:)?\x{a0}`), "this line has a no-break space, as text copied from a web page can: YAML needs a plain one here"},
}

// strayLines is how far above an error stray text is blamed for it.
const strayLines = 3

// parse yields the root of each document. A syntax error is the last thing it yields.
func parse(text []byte) iter.Seq2[*yaml.Node, *Error] {
	if isJSON(text) {
		return parseJSON(text)
	}
	return func(yield func(*yaml.Node, *Error) bool) {
		decoder := yaml.NewDecoder(bytes.NewReader(withoutVersion12(text)))
		for {
			var document yaml.Node
			switch err := decoder.Decode(&document); {
			case errors.Is(err, io.EOF):
				return
			case err != nil:
				yield(nil, syntaxError(text, err))
				return
			case !yield(document.Content[0], nil):
				return
			}
		}
	}
}

// withoutVersion12 gets round the library, which reads YAML 1.2 but refuses to be told so.
func withoutVersion12(text []byte) []byte {
	if rest, declared := bytes.CutPrefix(text, []byte("%YAML 1.2")); declared {
		return append([]byte("%YAML 1.1"), rest...)
	}
	return text
}

// syntaxError names the likely cause of a failure, at the place where the parser stopped.
func syntaxError(text []byte, err error) *Error {
	// The library's texts are fixed, but for the one that names an anchor.
	problem := libraryPrefix.ReplaceAllString(err.Error(), "")
	e, start := locate(text, err)
	if strings.HasPrefix(problem, "unknown anchor") {
		e.Message = `"*" outside quotes names an anchor, and none has this name: put the value in quotes, or define the anchor earlier`
		return e
	}
	if strings.HasPrefix(problem, "found unexpected") || problem == "could not find expected ':'" {
		e = start
	}
	if stray := strayAbove(text, e.Line); stray != nil {
		return stray
	}
	if e.Message = cause(lineOf(text, e.Line), problem); e.Message != "" {
		return e
	}
	e.Message = "not valid YAML or JSON: " + problem + advice(problem, start.Line)
	return e
}

func strayAbove(text []byte, errorLine int) *Error {
	for number := max(errorLine-strayLines, 1); number <= errorLine; number++ {
		line := lineOf(text, number)
		for _, stray := range strayText {
			if stray.pattern.MatchString(line) {
				return &Error{Line: number, Column: 1, Message: stray.message}
			}
		}
	}
	return nil
}

func cause(line, problem string) string {
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t-"))]
	switch {
	case strings.HasPrefix(problem, "exceeded max depth"):
		return tooDeep
	case strings.Contains(problem, "tab character") || strings.Contains(indent, "\t") && !strings.Contains(problem, "','"):
		return "the line is indented with a tab: YAML takes only spaces"
	case strings.Contains(quotedText.ReplaceAllString(line, ""), "{{"):
		return unquotedBraces
	}
	return ""
}

func advice(problem string, startLine int) string {
	switch problem {
	case "found character that cannot start any token":
		return " (put a value that starts with @, ` or % in quotes)"
	case "did not find expected alphabetic or numeric character":
		return " (put a value that starts with * or & in quotes)"
	case "mapping values are not allowed in this context":
		return ` (check the indentation, and put a value that holds ": " in quotes)`
	case "found unknown escape character":
		return ` (inside double quotes, write a backslash as \\)`
	case "found unexpected end of stream", "found unexpected document indicator":
		return " (this quote is never closed)"
	case "did not find expected key", "did not find expected '-' indicator":
		return fmt.Sprintf(" (check the quotes, and the indentation against line %d)", startLine)
	case "did not find expected ',' or ']'", "did not find expected ',' or '}'":
		return fmt.Sprintf(" (for the bracket opened on line %d)", startLine)
	}
	return ""
}

func lineOf(text []byte, number int) string {
	for line := range bytes.Lines(text) {
		if number--; number == 0 {
			return string(line[:min(len(line), 4096)])
		}
	}
	return ""
}
