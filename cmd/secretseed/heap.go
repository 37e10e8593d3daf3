package main

import (
	"os"
	"runtime/debug"
)

// defaultMemoryLimit keeps the largest spec well inside the 384 MiB that the manual names, even where
// nobody has set GOMEMLIMIT. It is soft: a run that needs more gets it, and collects garbage more often.
const defaultMemoryLimit = 280 << 20

func limitMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(defaultMemoryLimit)
	}
}

// allowForGarbage is for Kustomize's library, which makes so much that collecting it would dominate a large check.
func allowForGarbage() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
}

// largeSpec is the number of Secrets from which they are most of a run's memory.
const largeSpec = 5000

// saveMemory is for a pass, which holds all that it has listed. By Go's own rule a large one would need twice that.
func saveMemory(secrets int) {
	if secrets >= largeSpec && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
}
