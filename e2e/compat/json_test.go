package compat_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

var (
	documentShape = regexp.MustCompile("(?s)<!-- generated: (\\w+) -->\n```\n(.*?)```")
	fieldLine     = regexp.MustCompile(`(?m)^( *)(\w+)(\??) +(.+)$`)
)

// fieldFacts reads every JSON field from a build's manual, which TestCommandReference
// generates from the types that are printed. No single run would print them all.
func fieldFacts(t *testing.T, b build) facts {
	t.Helper()
	found := facts{}
	for _, shape := range documentShape.FindAllStringSubmatch(harness.ReadFile(t, b.path(t, "docs/reference/commands.md")), -1) {
		path := []string{shape[1]}
		for _, match := range fieldLine.FindAllStringSubmatch(shape[2], -1) {
			depth, name, optional, kind := len(match[1])/2, match[2], match[3] != "", match[4]
			path = append(path[:depth+1], name)
			field := strings.Join(path, ".")
			found[field+" has type "+kind] = true
			if !optional {
				found[field+" is never left out"] = true
			}
		}
	}
	return found
}

func TestJSONFieldsAreKept(t *testing.T) {
	t.Parallel()
	expectKept(t, fieldFacts(t, release), fieldFacts(t, today), "pass.secrets.pending.since has type time")
}

// sentenceFields hold wording, which may change.
var sentenceFields = []string{"why", "message", "fix", "lastError", "warnings"}

// addValues adds a fact for each value in a JSON document. A list's item goes by
// its name, key or number and not by its place, since a later release may add items.
func addValues(found facts, path string, value json.RawMessage) {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	switch {
	case json.Unmarshal(value, &object) == nil:
		path += string(object["name"]) + string(object["key"]) + string(object["number"])
		for field, inner := range object {
			if slices.Contains(sentenceFields, field) {
				found[path+" has "+field] = true
			} else {
				addValues(found, path+"."+field, inner)
			}
		}
	case json.Unmarshal(value, &list) == nil:
		for _, item := range list {
			addValues(found, path+"[]", item)
		}
	default:
		found[path+" = "+string(value)] = true
	}
}

// askRelease runs a command with the release and -o json, which must exit with status. The
// function that it returns runs today's binary, which must do the same and print every value too.
func askRelease(t *testing.T, status int, command *harness.Command) (askToday func()) {
	t.Helper()
	label := strings.Join(command.Args, " ") + ": "
	command.Args = slices.Concat(command.Args, []string{"-o", "json"})
	answer := func(b build) facts {
		result := b.run(t, command)
		found := facts{fmt.Sprint(label, "exits with ", result.Code): true}
		if result.Stdout != "" {
			addValues(found, label, harness.JSON[json.RawMessage](result))
		}
		return found
	}
	then := answer(release)
	return func() {
		t.Helper()
		expectKept(t, then, answer(today), fmt.Sprint(label, "exits with ", status))
	}
}

func expectSameAnswer(t *testing.T, status int, command *harness.Command) {
	t.Helper()
	askRelease(t, status, command)()
}
