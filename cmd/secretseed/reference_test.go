package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"

	"github.com/secretseed/secretseed/generator/report"
)

const referencePath = "../../docs/reference/commands.md"

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func commandTree() *cobra.Command { return newRootCommand(newApp(nil, io.Discard, io.Discard)) }

// TestCommandReference compares the JSON fields in the manual with the types that are printed. -update rewrites them.
func TestCommandReference(t *testing.T) {
	page := readFile(t, referencePath)
	want := page
	for name, text := range map[string]string{
		"pass":     shapeOf[report.Pass](),
		"history":  shapeOf[report.History](),
		"check":    shapeOf[report.Check](),
		"get":      shapeOf[gotValue](),
		"validate": shapeOf[verdict](),
		"version":  shapeOf[build](),
	} {
		marker := "<!-- generated: " + name + " -->\n"
		before, rest, _ := strings.Cut(want, marker)
		_, after, found := strings.Cut(rest, "<!-- end -->")
		if !found {
			t.Fatalf("the page lacks the part %q", name)
		}
		want = before + marker + text + "<!-- end -->" + after
	}
	if *update {
		if err := os.WriteFile(referencePath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := gocmp.Diff(page, want); diff != "" {
		t.Errorf("run `go test ./cmd/secretseed -run TestCommandReference -update`:\n%s", diff)
	}
}

func shapeOf[T any]() string { return "```\n" + fields(reflect.TypeFor[T](), "") + "```\n" }

// fields lists a struct's JSON fields, those of nested objects indented below them.
func fields(t reflect.Type, indent string) string {
	var text string
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous || !field.IsExported() || name == "-" {
			continue
		}
		if options != "" {
			name += "?"
		}
		kind, nested := jsonType(field.Type, indent+"  ")
		text += fmt.Sprintf("%-30s %s\n%s", indent+name, kind, nested)
	}
	return text
}

func jsonType(t reflect.Type, indent string) (kind, nested string) {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return "time", ""
	case t == reflect.TypeFor[[]byte]():
		return "string", ""
	case t.Kind() == reflect.Pointer:
		return jsonType(t.Elem(), indent)
	case t.Kind() == reflect.Slice:
		kind, nested = jsonType(t.Elem(), indent)
		return "list of " + kind + "s", nested
	case t.Kind() == reflect.Struct:
		return "object", fields(t, indent)
	}
	return t.Kind().String(), ""
}

func TestTheManualExplainsEveryStateActionAndExitStatus(t *testing.T) {
	page := readFile(t, referencePath)
	sources, err := filepath.Glob("../../generator/report/*.go")
	if err != nil {
		t.Fatal(err)
	}
	var words []string
	for _, source := range sources {
		for _, match := range regexp.MustCompile(`\b(?:State|Action) += "(.+?)"`).FindAllStringSubmatch(readFile(t, source), -1) {
			words = append(words, "`"+match[1]+"`")
		}
	}
	if len(words) == 0 {
		t.Fatal("found no constants in package report")
	}
	for _, status := range []int{exitDone, exitFailed, exitUsage, exitFindings} {
		words = append(words, fmt.Sprint(status))
	}
	for _, word := range words {
		if !strings.Contains(page, "\n| "+word+" | ") {
			t.Errorf("no row for %s", word)
		}
	}
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	call := regexp.MustCompile(`secretseed ([a-z][^|<>#)\n]*)`)
	for _, documented := range append(commandTree().Commands(), commandTree()) {
		examples := call.FindAllStringSubmatch(strings.ReplaceAll(documented.Example, "\\\n", ""), -1)
		if len(examples) == 0 {
			t.Errorf("%s has no example", documented.Name())
		}
		for _, example := range examples {
			if err := parse(example[1]); err != nil {
				t.Errorf("%s: %v", example[0], err)
			}
		}
	}
}

func parse(line string) error {
	cmd, args, err := commandTree().Find(regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`).FindAllString(line, -1))
	if err != nil {
		return err
	}
	if err := cmd.ParseFlags(args); err != nil {
		return err
	}
	return cmd.ValidateArgs(cmd.Flags().Args())
}

// The manual leaves the list of flags to --help, but its sentences name some.
func TestTheFlagsThatTheManualNamesExist(t *testing.T) {
	span, flag := regexp.MustCompile("`(?:secretseed )?([a-z]+) ([^`\n|]*)`"), regexp.MustCompile(`(?:^| )--([a-z-]+)`)
	checked := 0
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		pages, err := filepath.Glob("../../" + pattern)
		if err != nil {
			t.Fatal(err)
		}
		for _, page := range pages {
			for _, call := range span.FindAllStringSubmatch(readFile(t, page), -1) {
				cmd, _, err := commandTree().Find([]string{call[1]})
				if err != nil {
					continue // It is another program.
				}
				for _, name := range flag.FindAllStringSubmatch(call[2], -1) {
					if checked++; cmd.Flag(name[1]) == nil {
						t.Errorf("%s: %s has no flag --%s", page, call[0], name[1])
					}
				}
			}
		}
	}
	if checked == 0 {
		t.Error("found no flag in the manual")
	}
}
