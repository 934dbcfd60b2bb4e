package render

import (
	"bytes"
	"encoding/gob"
	"io"
	"log/slog"
	"net/http"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"time"

	"k8s.io/klog/v2"
)

// workerVariable makes a process a worker, and holds its memory limit in bytes.
const workerVariable = "STRATA_RENDER_WORKER"

// outOfMemory is in what a worker prints when it ends at its limit, be that by Go's runtime or by itself.
const outOfMemory = "out of memory"

// A worker starts here and not in main, so that it works in any program that has this package, be it a test or someone's
// own build of the controller.
func init() {
	if limit, err := strconv.ParseInt(os.Getenv(workerVariable), 10, 64); err == nil {
		serve(limit)
	}
}

// worker is the side of the pipes that renders.
type worker struct {
	in     chan toWorker
	out    *gob.Encoder
	charts charts
}

func serve(limit int64) {
	w := &worker{in: make(chan toWorker), out: gob.NewEncoder(os.Stdout)}
	// Helm's log can quote values, and nothing but messages may go down the pipe.
	slog.SetDefault(slog.New(slog.DiscardHandler))
	klog.SetSlogLogger(slog.Default())
	os.Stdout = os.Stderr
	debug.SetMemoryLimit(limit * 3 / 4)
	if err := limitMemory(limit); err != nil {
		panic(err)
	}
	// This is what ends a template that loops, should the deployer be killed.
	go func() {
		for in := gob.NewDecoder(os.Stdin); ; {
			var message toWorker
			if in.Decode(&message) != nil {
				os.Exit(0)
			}
			w.in <- message
		}
	}()
	for message := range w.in {
		done := make(chan struct{})
		go watchMemory(limit, done)
		result := w.perform(message.Request)
		// Linux can let one allocation cross the limit, and the render can end before watchMemory has looked.
		mapped := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
		metrics.Read(mapped)
		result.Outgrown = float64(mapped[0].Value.Uint64()) > float64(limit)
		w.send(fromWorker{Result: result})
		close(done)
	}
}

func (w *worker) send(message fromWorker) {
	if w.out.Encode(message) != nil {
		os.Exit(0) // The deployer is gone.
	}
}

// ask returns the answer to a question, with its pieces joined.
func (w *worker) ask(question fromWorker) toWorker {
	w.send(question)
	var data []byte
	for {
		piece := <-w.in
		if data = append(data, piece.Data...); len(piece.Data) == 0 {
			piece.Data = data
			return piece
		}
	}
}

// RoundTrip has the deployer make a request of the template function lookup.
func (w *worker) RoundTrip(r *http.Request) (*http.Response, error) {
	answer := w.ask(fromWorker{Lookup: &lookup{Path: r.URL.Path, Accept: r.Header.Get("Accept")}})
	return &http.Response{
		StatusCode: answer.Status, Header: http.Header{"Content-Type": {answer.ContentType}}, Body: io.NopCloser(bytes.NewReader(answer.Data)),
	}, nil
}

// watchMemory is the limit where the kernel does not enforce one, as on macOS. It can be late by a few milliseconds.
func watchMemory(limit int64, done <-chan struct{}) {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for ticks := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-done:
			return
		case <-ticks:
		}
		if metrics.Read(samples); float64(samples[0].Value.Uint64()-samples[1].Value.Uint64()) > float64(limit) {
			panic(outOfMemory)
		}
	}
}
