package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/term"
)

// readHidden asks for a line without echo, and turns echo on again even if it is interrupted.
func (a *app) readHidden(ctx context.Context, keyboard *os.File, prompt string) ([]byte, error) {
	a.prompting.Lock()
	defer a.prompting.Unlock()
	fd := int(keyboard.Fd())
	before, err := term.GetState(fd)
	if err != nil {
		return nil, err
	}
	fmt.Fprint(a.stderr, prompt)
	line, err := interruptibly(ctx, func() ([]byte, error) { return term.ReadPassword(fd) })
	a.stderr.Say("")
	return line, errors.Join(a.explainStop(ctx, err), term.Restore(fd, before))
}
