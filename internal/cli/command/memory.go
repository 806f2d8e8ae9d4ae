package command

import (
	"os"
	"runtime/debug"
)

// LimitGarbage has garbage collected once it is that percentage of the live heap, which trades CPU for memory.
// A GOGC of the user's own counts instead.
func LimitGarbage(percent int) (restore func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	before := debug.SetGCPercent(percent)
	return func() { debug.SetGCPercent(before) }
}
