package kube

import "context"

// earlyList is a list that was begun before anyone needed it.
type earlyList struct {
	query Query
	stop  context.CancelFunc
	// done is closed once list and err are set.
	done chan struct{}
	list *List
	err  error
}

// ListEarly begins a list in the background, for the next [Client.List] to return if that has the same query.
func (c *Client) ListEarly(ctx context.Context, q Query) {
	ctx, stop := context.WithCancel(ctx)
	early := &earlyList{query: q, stop: stop, done: make(chan struct{})}
	c.early.Store(early)
	go func() {
		defer close(early.done)
		early.list, early.err = c.list(ctx, q)
	}()
}

// List reads whole Secrets. It uses up the early list even if that is of others, since it grows stale.
func (c *Client) List(ctx context.Context, q Query) (*List, error) {
	early := c.early.Swap(nil)
	if early == nil {
		return c.list(ctx, q)
	}
	if early.query.Namespace != q.Namespace || early.query.Selector != q.Selector {
		early.stop()
		return c.list(ctx, q)
	}
	defer early.stop()
	defer context.AfterFunc(ctx, early.stop)()
	<-early.done
	return early.list, early.err
}
