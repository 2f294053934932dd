package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// firstHeapPercent puts the first collection at 128 MiB or so, where Go's own is at 4.
const firstHeapPercent = 3200

// postponeCollection spares a run's start the collections of a heap that has
// only just begun to grow. After the first one, the pace is as usual.
func postponeCollection() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(firstHeapPercent)
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
