// Package manual_test checks the manual's links and its length. The examples
// need a cluster, and are run by e2e/manual.
package manual_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

const (
	readme    = "README.md"
	changelog = "CHANGELOG.md"
)

var checkout = os.DirFS("../..")

// pages returns the text of the README, the changelog and every page under docs, by its path in the checkout.
func pages(t *testing.T) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, pattern := range []string{readme, changelog, "docs/*.md", "docs/*/*.md"} {
		names, err := fs.Glob(checkout, pattern)
		if len(names) == 0 {
			t.Fatalf("no page matches %s: %v", pattern, err)
		}
		for _, name := range names {
			text, err := fs.ReadFile(checkout, name)
			if err != nil {
				t.Fatal(err)
			}
			texts[name] = string(text)
		}
	}
	return texts
}

func TestTheManualStaysShort(t *testing.T) {
	const limit = 20000
	words := 0
	for name, text := range pages(t) {
		if strings.HasPrefix(name, "docs/") {
			words += len(strings.Fields(text))
		}
	}
	if words >= limit {
		t.Errorf("docs has %d words, want under %d: leave out what follows from a rule, or what a message says", words, limit)
	}
}

func TestTheReadmeLinksToEveryPage(t *testing.T) {
	texts := pages(t)
	for name := range texts {
		if name != readme && !strings.Contains(texts[readme], "]("+name+")") {
			t.Errorf("the README has no link to %s", name)
		}
	}
}

var (
	codeBlock    = regexp.MustCompile("(?s)```.*?```")
	relativeLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation  = regexp.MustCompile(`[^a-z0-9 _-]`)
)

func hasAnchor(page, anchor string) bool {
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		if strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestEveryRelativeLinkLeadsSomewhere(t *testing.T) {
	texts := pages(t)
	for name, text := range texts {
		for _, match := range relativeLink.FindAllStringSubmatch(text, -1) {
			file, anchor := name, match[2]
			if match[1] != "" {
				file = path.Join(path.Dir(name), match[1])
			}
			if _, err := fs.Stat(checkout, file); err != nil || anchor != "" && !hasAnchor(texts[file], anchor) {
				t.Errorf("%s: %s leads nowhere", name, match[0])
			}
		}
	}
}

func TestEveryPageThatTheCodeNamesExists(t *testing.T) {
	texts, mention := pages(t), regexp.MustCompile(`\b(docs/[a-z/-]+\.md)(?:#([a-z0-9-]+))?`)
	for _, top := range []string{"Makefile", "cmd", "e2e", "generator", "internal", "manifests", "specs"} {
		err := fs.WalkDir(checkout, top, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			source, err := fs.ReadFile(checkout, name)
			for _, match := range mention.FindAllStringSubmatch(string(source), -1) {
				if page, found := texts[match[1]]; !found || match[2] != "" && !hasAnchor(page, match[2]) {
					t.Errorf("%s: %s leads nowhere", name, match[0])
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}
