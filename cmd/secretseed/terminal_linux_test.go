package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/secretseed/secretseed/generator/report"
)

// pty is a real pseudo-terminal: the program has tty, and the user has keyboard.
type pty struct {
	t             *testing.T
	keyboard, tty *os.File
}

func newPTY(t *testing.T) *pty {
	t.Helper()
	p := &pty{t: t}
	var err error
	p.keyboard, err = os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	p.must(err)
	p.must(unix.IoctlSetPointerInt(int(p.keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(p.keyboard.Fd()), unix.TIOCGPTN)
	p.must(err)
	p.tty, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	p.must(err)
	t.Cleanup(func() { _, _ = p.keyboard.Close(), p.tty.Close() })
	return p
}

func (p *pty) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *pty) app() *app { return newApp(p.tty, p.tty, p.tty) }

// screen closes the terminal and returns all that it showed.
func (p *pty) screen() string {
	p.must(p.tty.Close())
	shown, _ := io.ReadAll(p.keyboard) // it ends with EIO
	return strings.ReplaceAll(string(shown), "\r\n", "\n")
}

func (p *pty) echoes() bool {
	settings, err := unix.IoctlGetTermios(int(p.keyboard.Fd()), unix.TCGETS)
	return err == nil && settings.Lflag&unix.ECHO != 0
}

// onceSilent acts when echo is off, or after a minute if it never is.
func (p *pty) onceSilent(act func()) {
	for start := time.Now(); p.echoes() && time.Since(start) < time.Minute; {
		time.Sleep(time.Millisecond)
	}
	act()
}

func TestATerminalShowsAValueAndDoesNotObeyIt(t *testing.T) {
	for value, want := range map[string]string{
		"pässword":     "pässword\n",
		"two\nlines\n": "two\nlines\n",
		"a\x1b[2J\xff": "exact bytes\n" + `"a\x1b[2J\xff"` + "\n",
		"real\rfake":   "exact bytes\n" + `"real\rfake"` + "\n",
	} {
		p := newPTY(t)
		p.must(p.app().printValue(gotValue{Value: []byte(value)}))
		if got := p.screen(); !strings.HasSuffix(got, want) {
			t.Errorf("%q: showed %q, want %q", value, got, want)
		}
	}
}

func TestATypedValueIsNotEchoed(t *testing.T) {
	p := newPTY(t)
	go p.onceSilent(func() { fmt.Fprintln(p.keyboard, "hunter2") })
	value, err := p.app().readValue(t.Context(), "app/key", valueForm{})
	p.must(err)
	if screen := p.screen(); string(value) != "hunter2" || screen != "Value for app/key (not shown): \n" {
		t.Errorf("read %q and showed %q", value, screen)
	}
}

func TestAnInterruptedPromptTurnsEchoBackOn(t *testing.T) {
	p := newPTY(t)
	ctx, interrupt := context.WithCancel(t.Context())
	go p.onceSilent(interrupt)
	if _, err := p.app().readValue(ctx, "app/key", valueForm{}); err == nil || !p.echoes() {
		t.Errorf("error %v, echo %t", err, p.echoes())
	}
}

func TestATerminalGetsColourUnlessItIsTurnedOff(t *testing.T) {
	for _, c := range []struct {
		term, noColor string
		want          bool
	}{{"xterm", "", true}, {"xterm", "1", false}, {"dumb", "", false}} {
		t.Setenv("TERM", c.term)
		t.Setenv("NO_COLOR", c.noColor)
		p := newPTY(t)
		p.must(printPass(p.tty, fixture[report.Pass](t, "pass.json")))
		if got := strings.Contains(p.screen(), "\x1b"); got != c.want {
			t.Errorf("%+v: colour is %t", c, got)
		}
	}
}

func TestStatusFitsATerminalOf100Columns(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	p := newPTY(t)
	p.must(unix.IoctlSetWinsize(int(p.tty.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 40, Col: 100}))
	p.must(printStatus(p.tty, fixture[report.Pass](t, "pass.json"), time.Date(2026, 12, 1, 4, 0, 0, 0, time.UTC)))
	screen := p.screen()
	for line := range strings.SplitSeq(screen, "\n") {
		if len(line) > 100 {
			t.Errorf("too wide: %s", line)
		}
	}
	if !strings.Contains(screen, "the target refused the login") {
		t.Errorf("a note is missing from:\n%s", screen)
	}
}
