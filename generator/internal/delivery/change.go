package delivery

import (
	"context"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
)

// Change is a new value that has been published, or is about to be.
type Change struct {
	// Secret and Seq name the change in a restart's stamp. Seq is zero for a change
	// that has not been made yet. LatestSeq is the Secret's Seq now.
	Secret         string
	Seq, LatestSeq int64
	// Keys has, by Secret, the changed keys and all that derive from them.
	Keys map[string][]string
	// At is when the last of those Secrets was published.
	At time.Time
	// WrongFrom is set if the change only puts right a value that was wrong from then on. Older pods
	// are left running: whatever wrote that value may write it again, and they would start with it.
	WrongFrom time.Time
	// Overlap says that the holders of the old value are wanted, and not only restarts.
	Overlap bool
	// Lagging names one of those Secrets that does not have the new value yet, if any.
	Lagging string
	// Fresh says that this pass made the change.
	Fresh bool
	// Copies are those of the last Finding.
	Copies []state.Copy
}

func (c *Change) made() bool { return c.Seq > 0 }

// Finding is how far a Change has come.
type Finding struct {
	// Copies are to be stored with the change.
	Copies []state.Copy
	// Delivered is when the last copy got the new value, and At if there is none.
	// It is zero while a copy is owed the value, or the consumers cannot be read.
	Delivered time.Time
	// Holders may have the old value. They are looked for only with Overlap. Before
	// the change is made, they are only those that no sync or restart would release.
	Holders []report.Holder
	// Pods may have the old value. Before the change is made, they are all that read a changed key and do not ignore changes.
	Pods []report.Object
	// Frozen are the consumers that are set up never to take the new value, each with the way to mend that.
	Frozen   []report.Holder
	Restarts []report.Restart
	// Denied is true if pods may not be listed.
	Denied bool
	// Unfinished is true if a later look could get further with no person's help.
	Unfinished bool

	// awaited are the objects that Await watches.
	awaited []awaited
}

// usualSyncTime is more than a healthy operator needs to answer a prompt.
const usualSyncTime = 15 * time.Second

// advance looks at the consumers, then at the pods, and begins the restarts that
// are due. The scope needs its Spec, and its Sources as they are after publishing.
// It prompts no consumer: the caller does that first.
//
// It returns a Finding for each Change, even with an error. Whatever could not be
// read is then among the holders. A lack of rights is no error.
func (c *Client) advance(ctx context.Context, scope eso.Scope, changes []Change, options Options) ([]Finding, error) {
	t := newTracker(c, scope, changes)
	if !t.worthLooking(ctx) {
		return t.findings(), nil
	}
	// A pod that is listed after a sync was seen either is in the list, or got the new value.
	t.readConsumers(ctx)
	t.readPods(ctx)
	if !options.DryRun && t.expectsSync() {
		t.awaitCopies(ctx, c.syncWait)
		t.readPods(ctx)
	}
	t.restart(ctx, options.DryRun)
	var waitErr error
	if options.Wait && !options.DryRun {
		waitErr = t.awaitRestarts(ctx)
	}
	return t.findings(), t.failure(waitErr)
}
