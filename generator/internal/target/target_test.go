package target

import (
	"context"
	"testing"
	"time"
)

func TestCreatingALoginHasMoreTimeThanAnyOtherCall(t *testing.T) {
	for want, ctx := range map[time.Duration]context.Context{CallTimeout: t.Context(), provisionTimeout: ForProvisioning(t.Context())} {
		before := time.Now()
		err := Call(ctx, "there", func(ctx context.Context) error {
			if deadline, _ := ctx.Deadline(); deadline.Before(before.Add(want)) || deadline.After(time.Now().Add(want)) {
				t.Errorf("the call has until %s, want %s from %s", deadline, want, before)
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	}
}
