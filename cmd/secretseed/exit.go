package main

import (
	"errors"
	"fmt"

	"github.com/secretseed/secretseed/cmd/secretseed/internal/terminal"
	"github.com/secretseed/secretseed/generator"
	"github.com/secretseed/secretseed/specs"
)

// The exit statuses.
const (
	exitDone     = 0
	exitFailed   = 1
	exitUsage    = 2
	exitFindings = 3
)

// silentExit ends a command whose report has already said everything.
type silentExit int

func (s silentExit) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// usageError is a mistake in the command line or in a file that it names.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usageErrorf(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// asUsage marks an error, if there is one, as the user's mistake.
func asUsage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

// exit prints a command's error, and returns the exit status that it stands for.
func (a *app) exit(err error) int {
	if err == nil {
		return exitDone
	}
	if status, ok := errors.AsType[silentExit](err); ok {
		return int(status)
	}
	a.printError(err)
	if isUsage(err) {
		return exitUsage
	}
	return exitFailed
}

func (a *app) printError(err error) {
	if problems, ok := errors.AsType[specs.Problems](err); ok {
		a.printProblems(problems)
		return
	}
	a.stderr.Say("error: " + terminal.Lines(err.Error()))
}

func isUsage(err error) bool {
	_, ours := errors.AsType[usageError](err)
	_, invalid := errors.AsType[specs.Problems](err)
	_, unknown := errors.AsType[*generator.UsageError](err)
	return ours || invalid || unknown
}
