package cli

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// showProgress draws a bar on w, if it is a terminal and the work takes long
// enough to wonder about. The function that it returns wipes the bar.
func showProgress(w io.Writer, activity string, progress func() (done, total int64)) (stop func()) {
	if !isTerminal(w) || os.Getenv("TERM") == "dumb" {
		return func() {}
	}
	stopped := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		var bar *progressbar.ProgressBar
		for pause := 400 * time.Millisecond; ; pause = 150 * time.Millisecond {
			select {
			case <-stopped:
				if bar != nil {
					_ = bar.Clear()
				}
				return
			case <-time.After(pause):
			}
			done, total := progress()
			if bar == nil {
				bar = newBar(w, activity, total)
			}
			if total > 0 {
				done = min(done, total-1) // a full bar would declare the work finished
			}
			_ = bar.Set64(done)
		}
	})
	return func() {
		close(stopped)
		drawing.Wait()
	}
}

func newBar(w io.Writer, activity string, total int64) *progressbar.ProgressBar {
	if total == 0 {
		total = -1 // a spinner
	}
	return progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(w),
		progressbar.OptionSetDescription(activity),
		progressbar.OptionShowBytes(true),
		progressbar.OptionShowCount(),
		progressbar.OptionSetWidth(20),
		progressbar.OptionSetSpinnerChangeInterval(0),
	)
}
