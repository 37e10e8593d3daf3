package main

import (
	"context"
	"fmt"
)

// interruptibly stops waiting for a read when ctx ends. The read itself cannot be stopped.
func interruptibly[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// await runs work that takes no context, and gives it up at a signal or at --timeout.
// Any file that a user names may be a pipe that stalls. doing ends the sentence "it was still".
func await[T any](ctx context.Context, a *app, doing string, work func() (T, error)) (T, error) {
	ctx, cancel := a.withTimeout(ctx)
	defer cancel()
	value, err := interruptibly(ctx, work)
	if err != nil && ctx.Err() != nil {
		err = a.explainStop(ctx, fmt.Errorf("it was still %s", doing))
	}
	return value, err
}
