package render

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"k8s.io/client-go/rest"
)

var (
	errMemory    = errors.New("the worker has reached its memory limit")
	errEndedIdle = errors.New("the worker may have ended while it was idle")
)

// passedOn are the variables that a worker gets: a trusted App's schema may refer to a URL, and a template may ask the time.
var passedOn = regexp.MustCompile(`(?i)^(https?_proxy|no_proxy|ssl_cert_file|ssl_cert_dir|tz|gomaxprocs)=`)

// process is the deployer's side of a worker.
type process struct {
	cmd     *exec.Cmd
	in      *gob.Decoder
	out     *gob.Encoder
	printed beginning
	wasIdle bool
	// stop kills the worker, and returns once it has ended. It may be called many times.
	stop func()
}

func start(limit int64) (*process, error) {
	binary, findErr := executable()
	p := &process{cmd: exec.Command(binary)} //nolint:gosec,noctx // It is this program, and outlives a request.
	p.cmd.Args = []string{"strata-render-worker"}
	p.cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return !passedOn.MatchString(v) }), fmt.Sprintf("%s=%d", workerVariable, limit))
	p.cmd.Stderr = &p.printed
	out, outErr := p.cmd.StdinPipe()
	in, err := p.cmd.StdoutPipe()
	if err = errors.Join(findErr, outErr, err); err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting a process to render charts: %w", err)
	}
	leaveRoom(limit)
	p.in, p.out = gob.NewDecoder(in), gob.NewEncoder(out)
	p.stop = sync.OnceFunc(func() {
		_ = p.cmd.Process.Kill() // It may have ended by itself.
		_ = p.cmd.Wait()         // ProcessState says how.
		leaveRoom(-limit)
	})
	return p, nil
}

// do carries out one request. After an error the worker has been stopped.
func (p *process) do(ctx context.Context, c *call) (*result, error) {
	spare := context.AfterFunc(ctx, p.stop)
	done, err := p.converse(ctx, c)
	if spare() && err == nil {
		return done, nil
	}
	p.stop()
	printed := p.printed.String()
	switch lookup, _ := errors.AsType[*url.Error](err); {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case lookup != nil:
		return nil, fmt.Errorf("calling lookup: %w", err)
	case strings.Contains(printed, outOfMemory), strings.Contains(printed, "cannot allocate memory"), strings.Contains(printed, "stack overflow"):
		return nil, errMemory
	// The pipe of a worker that is being killed can still take a request, so only a new worker's end is the chart's doing.
	case p.wasIdle:
		return nil, errEndedIdle
	}
	cause, _, _ := strings.Cut(printed, "\n")
	return nil, fmt.Errorf("the process that rendered the chart has ended (%s) %s", p.cmd.ProcessState, cause)
}

func (p *process) converse(ctx context.Context, c *call) (*result, error) {
	err := p.out.Encode(toWorker{Request: &c.request})
	for err == nil {
		var message fromWorker
		switch err = p.in.Decode(&message); {
		case err != nil:
		case message.Result != nil:
			return message.Result, nil
		case message.Lookup != nil && c.cluster != nil:
			err = p.look(ctx, c.cluster, message.Lookup)
		default:
			err = p.answer(bytes.NewReader(c.Chart.Archive()), toWorker{})
		}
	}
	return nil, err
}

// look reads the cluster for the worker, with the App's rights.
func (p *process) look(ctx context.Context, cluster *rest.Config, l *lookup) error {
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, cluster.Host, nil)
	if err != nil {
		return err
	}
	r.URL.Path, r.URL.RawPath = strings.TrimSuffix(r.URL.Path, "/")+l.Path, ""
	r.Header.Set("Accept", l.Accept)
	response, err := (&http.Client{Transport: cluster.Transport}).Do(r)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	return p.answer(response.Body, toWorker{Status: response.StatusCode, ContentType: response.Header.Get("Content-Type")})
}

// answer sends the data in pieces, so that only the worker, which has a limit, ever holds all of a large list.
func (p *process) answer(data io.Reader, last toWorker) error {
	for piece := make([]byte, 32<<10); ; {
		n, err := data.Read(piece)
		if n > 0 {
			if err := p.out.Encode(toWorker{Data: piece[:n]}); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return p.out.Encode(last)
		} else if err != nil {
			return &url.Error{Op: "reading", URL: "the cluster's answer", Err: err}
		}
	}
}

// beginning keeps the start of what is written to it.
type beginning struct{ text []byte }

func (b *beginning) Write(p []byte) (int, error) {
	b.text = append(b.text, p[:min(len(p), 4096-len(b.text))]...)
	return len(p), nil
}

func (b *beginning) String() string { return string(b.text) }

var room = struct {
	sync.Mutex
	limit, left int64
}{limit: debug.SetMemoryLimit(-1)}

// leaveRoom takes a worker's limit off GOMEMLIMIT, which is the container's. The garbage collector would otherwise count
// on memory that the worker may take.
func leaveRoom(size int64) {
	room.Lock()
	defer room.Unlock()
	if room.left += size; room.limit < math.MaxInt64 {
		debug.SetMemoryLimit(max(room.limit-room.left, room.limit/4))
	}
}
