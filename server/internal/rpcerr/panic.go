package rpcerr

import (
	"fmt"
	"runtime"
	"strings"
)

// PanicSite names the first function beneath the runtime's own, in a stack that
// is panicking. It is all that a log may say of a panic, beside its type: the
// value and the stack can quote a caller's rows.
func PanicSite() string {
	callers := make([]uintptr, 32)
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers)])
	for panicking, more := false, true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if panicking && !strings.HasPrefix(frame.Function, "runtime.") {
			return fmt.Sprintf("%s:%d", frame.Function, frame.Line)
		}
		panicking = panicking || frame.Function == "runtime.gopanic"
	}
	return ""
}
