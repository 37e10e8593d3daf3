package manual_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

var (
	// blockText matches a code block, with the comment that may stand above it.
	blockText = regexp.MustCompile("(?ms)^(?: *<!-- (test|tested by|generated): ([^\n]*) -->\n)? *```(\\w*)\n(.*?)^ *```$")
	fileName  = regexp.MustCompile(`^(?:#|--) (\S+\.(?:yaml|sql))\n`)
	// buildLine is a command of the checkout's own tools. Its groups are a target of make, or a folder.
	buildLine   = regexp.MustCompile(`^(?:cd e2e && )?(?:make ([a-z-]+)|go (?:install|run|test) (\./\S+))`)
	commandLine = regexp.MustCompile(`(?m)^\s*(\$ |(secretseed|kubectl|helm|make|go|psql) [a-z-])`)
)

// block is a code block of a page.
type block struct {
	// comment is "test", "tested by", "generated" or empty, and name is what follows it.
	comment, name  string
	language, body string
}

func parseBlock(text string) block {
	match := blockText.FindStringSubmatch(text)
	return block{comment: match[1], name: match[2], language: match[3], body: match[4]}
}

func blocksOf(page string) (blocks []block) {
	for _, text := range blockText.FindAllString(page, -1) {
		blocks = append(blocks, parseBlock(text))
	}
	return blocks
}

// file is the name under which a reader saves the block, or empty.
func (b block) file() string {
	if match := fileName.FindStringSubmatch(b.body); match != nil {
		return match[1]
	}
	return ""
}

func (b block) lines() []string { return strings.Split(strings.TrimSpace(b.body), "\n") }

func (b block) builds() bool {
	return b.language == "sh" && !slices.ContainsFunc(b.lines(), func(line string) bool { return !buildLine.MatchString(line) })
}

// runs reports whether a reader who follows the page runs the block.
func (b block) runs() bool {
	return b.comment != "tested by" && (b.language == "console" || b.language == "sh" && !b.builds())
}

// pages returns the path in the checkout of every page.
func pages(t *testing.T) (names []string) {
	t.Helper()
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		paths, err := filepath.Glob(checkout + pattern)
		if len(paths) == 0 {
			t.Fatalf("no page matches %s: %v", pattern, err)
		}
		for _, path := range paths {
			names = append(names, strings.TrimPrefix(path, checkout))
		}
	}
	return names
}

// untested returns what keeps each of a page's blocks from being tested.
func untested(t *testing.T, name, page string) (problems []error) {
	t.Helper()
	blocks := blocksOf(page)
	if strings.Count(page, "```") != 2*len(blocks) || strings.Contains(page, "~~~") {
		problems = append(problems, errors.New("a code block has a form that is not read"))
	}
	if commandLine.MatchString(strings.Join(regexp.MustCompile(`(?m)^    .*$`).FindAllString(blockText.ReplaceAllString(page, ""), -1), "\n")) {
		problems = append(problems, errors.New("a command is in an indented block"))
	}
	for i, b := range blocks {
		if err := b.check(t, name, blocks[i+1:]); err != nil {
			problems = append(problems, fmt.Errorf("the block that starts with %q: %w", b.lines()[0], err))
		}
	}
	return problems
}

func (b block) check(t *testing.T, page string, later []block) error {
	t.Helper()
	switch {
	case b.comment == "tested by":
		return checkTestReads(t, b.name, page)
	case b.runs(), b.comment == "generated" && page == "docs/reference/commands.md":
		return nil
	case b.builds():
		return checkBuildLines(t, b.lines())
	case b.file() != "":
		top, _, _ := strings.Cut(b.file(), "/")
		if !slices.ContainsFunc(later, func(l block) bool { return l.runs() && strings.Contains(l.body, top) }) {
			return errors.New("no later command reads that file")
		}
		return nil
	case b.language == "yaml":
		if result := harness.Offline(t, "validate", "-f", "-").Input(b.body).Run(); result.Code != 0 || result.Stderr != "" {
			return fmt.Errorf("it names no file, and is no faultless spec: %s", result.Stderr)
		}
		return nil
	case (b.language == "text" || b.language == "mermaid") && !commandLine.MatchString(b.body):
		return nil
	}
	return errors.New("no test runs it")
}

// checkTestReads requires a test of that name, in a file that names the page.
func checkTestReads(t *testing.T, test, page string) error {
	t.Helper()
	files, err := filepath.Glob(checkout + "e2e/*/*_test.go")
	harness.Must(t, err)
	commands, err := filepath.Glob(checkout + "e2e/cmd/*/*_test.go")
	harness.Must(t, err)
	for _, file := range append(files, commands...) {
		if source := harness.ReadFile(t, file); strings.Contains(source, "\nfunc "+test+"(") && strings.Contains(source, page+`"`) {
			return nil
		}
	}
	return fmt.Errorf("e2e has no %s that reads this page", test)
}

func checkBuildLines(t *testing.T, lines []string) error {
	t.Helper()
	makefiles := harness.ReadFile(t, checkout+"Makefile") + harness.ReadFile(t, checkout+"manifests/release.mk")
	for _, line := range lines {
		match, module := buildLine.FindStringSubmatch(line), checkout
		if strings.HasPrefix(line, "cd e2e") {
			module += "e2e/"
		}
		if target := match[1]; target != "" && !strings.Contains(makefiles, "\n"+target+":") {
			return fmt.Errorf("make has no target %s", target)
		}
		if _, err := os.Stat(module + match[2]); err != nil {
			return err
		}
	}
	return nil
}

func TestEveryCodeBlockIsTested(t *testing.T) {
	t.Parallel()
	for _, name := range pages(t) {
		for _, problem := range untested(t, name, harness.ReadFile(t, checkout+name)) {
			t.Errorf("%s: %v", name, problem)
		}
	}
}

func TestABlockThatNothingTestsIsFound(t *testing.T) {
	t.Parallel()
	for page, says := range map[string]string{
		"```bash\nsecretseed apply\n```":                                 "no test runs it",
		"```\nsecretseed apply\n```":                                     "no test runs it",
		"```text\nkubectl get secrets\n```":                              "no test runs it",
		"```yaml\n- {name: app, data: [{key: a, height: 9}]}\n```":       "no faultless spec",
		"```yaml\n# secrets.yaml\n[]\n```":                               "no later command",
		"```sh\nmake nothing\n```":                                       "no target nothing",
		"```sh\ngo test ./nothing\n```":                                  "no such file",
		"<!-- tested by: TestTheBaseMatchesTheChart -->\n```yaml\n\n```": "that reads this page",
		"Run:\n\n    secretseed apply\n":                                 "indented",
		"```sh title\nsecretseed apply\n```":                             "not read",
	} {
		if got := fmt.Sprint(untested(t, "another.md", page)); !strings.Contains(got, says) {
			t.Errorf("%q: got %s, want %q", page, got, says)
		}
	}
}
