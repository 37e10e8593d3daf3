package eso

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
)

// Anyone who may write an ExternalSecret chooses its syncWindows. Whatever they are, allow and deny are opposites.
func FuzzSyncWindows(f *testing.F) {
	for _, schedule := range []string{"0 2 * * *", "TZ=Europe/Berlin @daily", "CRON_TZ=UTC", "@every 1h", "0 0 30 2 *"} {
		f.Add(schedule, "2h", uint32(1774746000))
	}
	f.Fuzz(func(t *testing.T, schedule, duration string, seconds uint32) {
		allows := func(kind string) bool {
			var windows api.SyncWindows
			text, err := json.Marshal(map[string]any{"kind": kind, "windows": []map[string]string{{"schedule": schedule, "duration": duration}}})
			if err != nil || json.Unmarshal(text, &windows) != nil {
				t.Fatalf("cannot write the window: %v", err)
			}
			return windowsAllow(&windows, time.Unix(int64(seconds), 0))
		}
		if allows("allow") == allows("deny") {
			t.Fatal("allow and deny agree")
		}
	})
}
