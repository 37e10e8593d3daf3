package yamldoc

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"go.yaml.in/yaml/v3"
)

// readAll returns each document in a short form, and each error, one to a line.
func readAll(paths []string, options Options) string {
	var lines []string
	for doc, err := range Documents(paths, options) {
		if err != nil {
			lines = append(lines, err.Error())
		} else {
			lines = append(lines, short(doc.Root))
		}
	}
	return strings.Join(lines, "\n")
}

func readText(text string) string {
	return readAll([]string{"-"}, Options{Stdin: strings.NewReader(text)})
}

func short(n *yaml.Node) string {
	var inner []string
	for _, child := range n.Content {
		inner = append(inner, short(child))
	}
	switch n.Kind {
	case yaml.MappingNode:
		return "{" + strings.Join(inner, " ") + "}"
	case yaml.SequenceNode:
		return "[" + strings.Join(inner, " ") + "]"
	case yaml.ScalarNode:
		return n.Value
	default:
		return "UNEXPECTED KIND"
	}
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func TestEveryWayOfSavingAFileReadsTheSame(t *testing.T) {
	const clean = "name: é🔑/\nlines: |\n  one\n  two\nlist: [007, no]\n"
	const json = "\t{\n\t\"name\": \"\\u00e9\\ud83d\\udd11\\/\",\n\t\"lines\":\"one\\ntwo\\n\",\n\t\"list\": [\n\t\t\"007\", \"no\"\n\t]\n}"
	for name, text := range map[string]string{
		"clean":                clean,
		"byte-order mark":      byteOrderMark + clean,
		"CRLF":                 strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                   strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16LE":             inUTF16(byteOrderMark+clean, binary.LittleEndian),
		"UTF-16BE":             inUTF16(byteOrderMark+clean, binary.BigEndian),
		"UTF-16LE, no mark":    inUTF16(clean, binary.LittleEndian),
		"UTF-16BE, no mark":    inUTF16(clean, binary.BigEndian),
		"no final newline":     strings.TrimSpace(clean),
		"empty documents":      "---\n# nothing\n---\n" + clean + "---\nnull\n---\n",
		"joined with cat":      "# first\n" + byteOrderMark + "---\n" + clean,
		"YAML 1.1 directive":   "%YAML 1.1\n---\n" + clean + "...\n",
		"YAML 1.2 directive":   "%YAML 1.2\n---\n" + clean,
		"JSON with tabs":       json,
		"JSON from PowerShell": inUTF16(byteOrderMark+strings.ReplaceAll(json, "\n", "\r\n"), binary.LittleEndian),
	} {
		if got, want := readText(text), "{name é🔑/ lines one\ntwo\n list [007 no]}"; got != want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestAliasesAndMergeKeysAreResolved(t *testing.T) {
	for text, want := range map[string]string{
		"{a: -, b: [sh, -], c: d:}":                     "{a - b [sh -] c d:}",
		"[&a x, *a]":                                    "[x x]",
		"[&a {k: 1, l: 2}, {<<: *a, k: 3}]":             "[{k 1 l 2} {k 3 l 2}]",
		"[&a {k: 1}, &b {k: 2, l: 2}, {<<: [*a, *b]}]":  "[{k 1} {k 2 l 2} {k 1 l 2}]",
		"[&a {k: 1}, &b {<<: *a, l: 2}, {<<: *b}]":      "[{k 1} {l 2 k 1} {l 2 k 1}]",
		"[&a {k: 1}, &b {l: 2}, {<<: *a, <<: *b}]":      "[{k 1} {l 2} {k 1 l 2}]",
		`{"<<": {"k": 1}}`:                              "{<< {k 1}}",
		"a: &x 1\n---\nb: *x":                           "{a 1}\n{b 1}",
		"{\"a\": 1}\n{\"b\": [true, null, -1.5e3]}[{}]": "{a 1}\n{b [true null -1.5e3]}\n[{}]",
	} {
		if got := readText(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAnErrorNamesThePlaceAndTheCauseButNoContent(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"", ": the file is empty"},
		{"# hunter2\n---\n", ": the file is empty"},
		{"a:\n\tb: hunter2\n", ":2:1: the line is indented with a tab"},
		{"a:\n  - b: 1\n\t  c: hunter2\n", ":3:1: the line is indented with a tab"},
		{"a:\n  b: 1\n\u00a0\u00a0- hunter2\n", ":3:1: this line has a no-break space"},
		{"# note\na:\u00a0hunter2\nb: 1\n", ":2:1: this line has a no-break space"},
		{"```yaml\na: hunter2\n```\n", ":1:1: this line is a Markdown code fence"},
		{"// hunter2\n{\n  \"a\": 1\n}", ":1:1: JSON has no comments"},
		{"{\n  \"a\": 1,\n  // hunter2\n  \"b\": 2\n}", ":3:1: JSON has no comments"},
		{"a: 1\nb: {{ .hunter2 }}\n", `:2:4: "{{" outside quotes`},
		{"a: 1\nb: 2\nc: {{ .hunter2 }}:x\n", `:3:18: "{{" outside quotes`},
		{"- {a: 1}\n- {b: x{{ .hunter2 }}}\n", `:2:8: "{{" outside quotes`},
		{"{{- if .hunter2 }}\na: 1\n{{- end }}\n", `"{{" outside quotes`},
		{"a: 1\nb: *hunter2\n", `:2:4: "*" outside quotes`},
		{"a: @hunter2\n", ":1:4: not valid YAML or JSON: found character that cannot start any token (put"},
		{"a: 1\nb: \"hunter2\nc: 3\n", ":2:4: not valid YAML or JSON: found unexpected end of stream (this quote"},
		{"a: [sh, -]\nb: 1\nc: @hunter2\n", ":3: not valid YAML or JSON: found character"},
		{"a: hunter2: x\n", `:1:11: not valid YAML or JSON: mapping values`},
		{"a: \"hunter2\\q\"\n", `write a backslash as \\`},
		{"a:\n  b: 1\n  c: 2\n d: hunter2\n", ":4:2: not valid YAML or JSON: did not find expected key"},
		{"{\n\t\"a\": \"hunter2\"\n\t\"b\": 1\n}", ":3:2: not valid YAML or JSON: did not find expected ',' or '}' (for the bracket opened on line 1)"},
		{"a: 1\n<<<<<<< HEAD\nb: hunter2\n=======\nb: 2\n>>>>>>> x\n", ":2:1: the file has an unresolved merge conflict"},
		{"hunter2: 1\nb: 2\nhunter2: 3\n", ":3:1: this field is given twice (first on line 1)"},
		{"{\"é\": 1,\n \"é\": \"hunter2\"}", ":2:2: this field is given twice (first on line 1)"},
		{"a: {<<: hunter2}", `:1:4: "<<" takes a mapping`},
		{"[hunter2]: 1", ":1:1: a list stands where"},
		{"a: &hunter2 [*hunter2]", ":1:14: this alias is inside its own anchor"},
		{"PASSWORD=hunter2\nUSER=me\n", ":1:1: this is plain text"},
		{"a: 1\nb: hunter2\xe9\n", ":2:11: the text is not UTF-8"},
		{"a: hunter2\x1b[0m\n", ":1:11: there is a control character"},
		{inUTF16(byteOrderMark+"a: hunter2", binary.LittleEndian) + "x", ":1:11: the file starts as UTF-16"},
		{inUTF16("a: hunter2", binary.LittleEndian) + "\x00\xd8x\x00", ":1:11: the file starts as UTF-16"},
		{"\x89PNG\x00hunter2", ": the file is binary"},
		{"\x1f\x8bhunter2", ": the file is a gzip archive"},
		{"-----BEGIN PRIVATE KEY-----\nhunter2\n", ": the file is a PEM key"},
		{"age-encryption.org/v1\nhunter2", ": the file is encrypted with age"},
	} {
		if got := readText(c.text); !strings.HasPrefix(got, Stdin) || !strings.Contains(got, c.want) || strings.Contains(got, "hunter") {
			t.Errorf("%q:\n got %s\nwant %s", c.text, got, c.want)
		}
	}
}

func TestReadingGoesOnAfterABadDocument(t *testing.T) {
	got := readText("a: 1\n---\nplain\n---\nb: 2\n")
	if !strings.HasPrefix(got, "{a 1}\n<stdin>:3:1: ") || !strings.HasSuffix(got, "\n{b 2}") {
		t.Errorf("got %q", got)
	}
}

func TestDuplicatesAreKeptOnRequestEvenThroughAMerge(t *testing.T) {
	got := readAll([]string{"-"}, Options{Stdin: strings.NewReader("{a: 1, a: 2, <<: {a: 3, b: 4, b: 5}}"), KeepDuplicates: true})
	if want := "{a 1 a 2 b 4 b 5}"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// doubling returns anchors that each use the one before twice, in the given form.
func doubling(form string) string {
	text := "a0: &a0 {k: v}\n"
	for i := 1; i < 70; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d "+form+"\n", i, i-1)
	}
	return text
}

func TestRunawayInputIsRefusedByName(t *testing.T) {
	deep := func(n int, inner string) string { return strings.Repeat("[", n) + inner + strings.Repeat("]", n) }
	for name, c := range map[string]struct{ text, want string }{
		"aliases":            {doubling("[*a%[2]d, *a%[2]d]"), "aliases expand"},
		"merge keys":         {doubling("{<<: [*a%[2]d, *a%[2]d]}"), "aliases expand"},
		"aliases of text":    {"[&a " + strings.Repeat("x", 1<<20) + strings.Repeat(", *a", 100) + "]", "aliases expand"},
		"anchors":            {strings.Repeat("--- &a "+strings.Repeat("x", 1<<20)+"\n", 31), "aliases expand"},
		"nested JSON":        {deep(maxDepth+1, ""), tooDeep},
		"nested YAML":        {deep(maxDepth, "a"), tooDeep},
		"nested very deep":   {strings.Repeat("[", 100_000), tooDeep},
		"nested blocks":      {strings.Repeat("- ", 100_000), tooDeep},
		"nested by an alias": {"[&a " + deep(150, "") + ", " + deep(150, "*a") + "]", tooDeep},
		"a dense list":       {"[" + strings.Repeat("a,", maxNodes) + "]", "million fields and values"},
		"a dense block":      {strings.Repeat("-\n", maxNodes+1), "million fields and values"},
	} {
		if got := readText(c.text); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %.200s", name, got)
		}
	}
}

func FuzzDocuments(f *testing.F) {
	for _, seed := range []string{"a: &x [1, {b: c}]\n---\n<<: {d: *x}", `{"a": ["\u00e9", 1, null]} []`, "\xff\xfea\x00:\x00", "a: {{ b }}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for doc, err := range Documents([]string{"-"}, Options{Stdin: strings.NewReader(text)}) {
			if err == nil {
				checkPlain(t, doc.Root)
			} else if err.Message == "" || err.File != Stdin {
				t.Fatalf("incomplete error %#v", err)
			}
		}
	})
}

func checkPlain(t *testing.T, n *yaml.Node) {
	if n.Kind == yaml.AliasNode || n.Line == 0 {
		t.Fatalf("node %#v is an alias or has no line", n)
	}
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 && (child.Kind != yaml.ScalarNode || isMerge(child)) {
			t.Fatalf("key %#v is not plain", child)
		}
		checkPlain(t, child)
	}
}
