package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// Go lets the heap double between two garbage collections. A pass holds all that it
// has listed, so by that rule a small one collects too often, and a large one needs
// twice its memory. Instead, the heap may grow by about heapRoom.
const heapRoom = 24 << 20

// The bounds of that growth, as a percentage of the heap in use.
const (
	leastGrowth = 10
	// commandGrowth is for a command that ends, and loopGrowth for one that stays in memory and has time to spare.
	commandGrowth = 200
	loopGrowth    = 50
)

var mostGrowth atomic.Uint64

// extraRooms is how many times heapRoom the heap may grow by besides.
var extraRooms atomic.Uint64

// allowForGarbage is for Kustomize's library, which makes so much that collecting it would dominate a large check.
func allowForGarbage() { extraRooms.Store(3) }

// paceHeap leaves the matter to the user's GOGC, if there is one.
func paceHeap(most uint64) {
	if os.Getenv("GOGC") == "" && mostGrowth.Swap(most) == 0 {
		setGrowth(struct{}{})
	}
}

// setGrowth runs again after each collection, which frees the object that it leaves behind.
func setGrowth(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(growth(live[0].Value.Uint64()/(1+extraRooms.Load()), mostGrowth.Load()))
	runtime.AddCleanup(new(*int), setGrowth, struct{}{})
}

func growth(live, most uint64) int {
	return int(min(max(100*heapRoom/(live+1), leastGrowth), most)) //nolint:gosec // It is at most most.
}
