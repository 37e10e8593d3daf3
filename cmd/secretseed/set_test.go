package main

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func TestOnlyASingleLineOfTextLosesItsNewline(t *testing.T) {
	for _, c := range []struct {
		input      string
		keep       bool
		want, note string
	}{
		{"secret", false, "secret", ""},
		{" secret \n", false, " secret ", "dropped"},
		{"secret \r\n", false, "secret ", "spaces or blank lines"},
		{"secret\n\n", false, "secret\n\n", "spaces or blank lines"},
		{"\tsecret", false, "\tsecret", "spaces or blank lines"},
		{"secret\r\n", false, "secret", "dropped"},
		{"secret\n", true, "secret\n", "kept"},
		{"-----BEGIN\nEND-----\n", false, "-----BEGIN\nEND-----\n", "kept"},
		{"\xff\x00\n", false, "\xff\x00\n", "kept"},
	} {
		var stderr strings.Builder
		got, err := newApp(strings.NewReader(c.input), nil, &stderr).readValue(t.Context(), "app/key", valueForm{keepNewline: c.keep})
		if err != nil || string(got) != c.want {
			t.Errorf("%q: got %q, %v; want %q", c.input, got, err, c.want)
		}
		if note := stderr.String(); !strings.Contains(note, c.note) || (note == "") != (c.note == "") {
			t.Errorf("%q: said %q, want %q", c.input, note, c.note)
		}
	}
}

func TestAnEmptyOrOversizedValueIsRefused(t *testing.T) {
	for _, input := range []string{"", "\n", "\r\n\n", "\ufeff\r\n", "\xff\xfe", strings.Repeat("x", maxValueBytes+1)} {
		if _, err := newApp(strings.NewReader(input), nil, nil).readValue(t.Context(), "app/key", valueForm{keepNewline: true}); !isUsage(err) {
			t.Errorf("%.10q: got %v, want a usage error", input, err)
		}
	}
}

func TestTextFromWindowsIsStoredAsPlainUTF8(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		want := rapid.StringMatching(`[!-~]{2}[ -~äж密🔑]{0,40}`).Draw(r, "text")
		input := "\ufeff" + want + "\r\n"
		if rapid.Bool().Draw(r, "UTF-16") {
			order := rapid.SampledFrom([]unicode.Endianness{unicode.LittleEndian, unicode.BigEndian}).Draw(r, "order")
			mark := rapid.SampledFrom([]unicode.BOMPolicy{unicode.UseBOM, unicode.IgnoreBOM}).Draw(r, "mark")
			input, _ = unicode.UTF16(order, mark).NewEncoder().String(want + "\r\n")
		}
		for form, want := range map[valueForm]string{{}: want, {binary: true}: input} {
			var stderr strings.Builder
			got, err := newApp(strings.NewReader(input), nil, &stderr).readValue(t.Context(), "app/key", form)
			if err != nil || string(got) != want || strings.Contains(stderr.String(), "converted") == form.binary {
				r.Fatalf("%+v: got %q, %v, and said %q", form, got, err, &stderr)
			}
		}
	})
}

func TestBinaryDataThatStartsLikeTextIsStoredExactly(t *testing.T) {
	for _, input := range []string{"\xff\xfea\x00b", "\xff\xfea\x00\x01\x00", "\xfe\xff\x4e\x2d\x65\x87", "\xff\xfea\x00\x00\xd8", "\ufeff\x80\x81", "\x00\n\ufeff\x01"} {
		if got, note := settleEncoding([]byte(input)); string(got) != input || !strings.Contains(note, "binary data") {
			t.Errorf("%q: got %q, and said %q", input, got, note)
		}
	}
}

func TestFilesJoinedWithCatLoseEveryMark(t *testing.T) {
	if got, _ := settleEncoding([]byte("leaf\r\n\ufeffroot\r\n")); string(got) != "leaf\r\nroot\r\n" {
		t.Errorf("got %q", got)
	}
}
