package manifest

import (
	"strconv"
	"strings"
)

// action is a "{{ … }}" of a Helm template.
type action struct {
	start, end int
	body       string
	// alone is true if its line has nothing but actions. column counts the bytes before it on that line.
	alone  bool
	column int
}

// actionsOf finds the actions in one pass. It stops at one that has no end, as Helm does.
func actionsOf(text string) []action {
	var actions []action
	// first is the first action of the line, and blank says that the line has had no other text.
	done, lineStart, first, blank := 0, 0, 0, true
	for {
		next, found := nextAction(text, done)
		between := text[done:next.start]
		rest, _, ended := strings.Cut(between, "\n")
		if blank = blank && strings.TrimSpace(rest) == ""; ended || !found {
			for ; first < len(actions); first++ {
				actions[first].alone = blank
			}
			lineStart = done + strings.LastIndexByte(between, '\n') + 1
			blank = strings.TrimSpace(text[lineStart:next.start]) == ""
		}
		if !found {
			return actions
		}
		next.column = next.start - lineStart
		actions, done = append(actions, next), next.end
	}
}

// nextAction allows for "}}" inside a comment or a string. If there is no action, start is the end of the text.
func nextAction(text string, from int) (a action, found bool) {
	none := action{start: len(text)}
	before, inside, found := strings.Cut(text[from:], "{{")
	inside = strings.TrimLeft(strings.TrimPrefix(inside, "-"), " \t\r\n")
	rest := inside
	if strings.HasPrefix(inside, "/*") {
		_, rest, found = strings.Cut(inside, "*/")
	}
	for found && !strings.HasPrefix(rest, "}}") {
		switch quoted, err := strconv.QuotedPrefix(rest); {
		case err == nil:
			rest = rest[len(quoted):]
		case rest == "" || strings.IndexByte("\"`'", rest[0]) >= 0:
			return none, false
		default:
			rest = rest[1:]
		}
	}
	if !found {
		return none, false
	}
	body := strings.TrimSpace(strings.TrimSuffix(inside[:len(inside)-len(rest)], "-"))
	return action{start: from + len(before), end: len(text) - len(rest) + len("}}"), body: body}, true
}
