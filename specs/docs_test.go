package specs

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// reference returns the text of the manual's reference pages.
func reference(t testing.TB) string {
	t.Helper()
	pages, err := filepath.Glob("../docs/reference/*.md")
	if len(pages) == 0 {
		t.Fatalf("found no page: %v", err)
	}
	var text strings.Builder
	for _, page := range pages {
		text.WriteString(readFile(t, page))
	}
	return text.String()
}

// documentedExamples returns the reference's YAML blocks, but for those whose first line names another kind of file.
func documentedExamples(t testing.TB) map[string]string {
	t.Helper()
	examples := map[string]string{}
	for i, block := range regexp.MustCompile("(?s)```yaml\n([^#].*?)```").FindAllStringSubmatch(reference(t), -1) {
		examples[fmt.Sprintf("example %d of the reference", i+1)] = block[1]
	}
	if len(examples) == 0 {
		t.Fatal("the reference has no example")
	}
	return examples
}

func TestTheReferencesExamplesLoadWithNoWarning(t *testing.T) {
	for name, text := range documentedExamples(t) {
		if problems := problemsOf(loadText(text)); len(problems) > 0 {
			t.Errorf("%s:\n%s%v", name, text, problems)
		}
	}
}

func TestTheReferenceNamesEveryFieldChoiceAndFunction(t *testing.T) {
	pages := reference(t)
	words := slices.Concat(functionNames, descriptors, trackingMarks)
	for _, names := range vocabulary() {
		words = append(words, names...)
	}
	for _, word := range words {
		if !strings.Contains(pages, "`"+word+"`") {
			t.Errorf("no page of docs/reference names `%s`", word)
		}
	}
}
