package dashboard

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"strata.dev/strata/internal/live"
	"strata.dev/strata/internal/view"
)

const (
	// frameInterval is the least time between two frames, and refreshInterval the most: delays expire without an event.
	frameInterval   = 250 * time.Millisecond
	refreshInterval = 2 * time.Second
	// heartbeat keeps proxies from closing a quiet stream, and lets the page tell quiet from cut off.
	heartbeat = 5 * time.Second
	// writeTimeout lets go of a browser that has stopped reading.
	writeTimeout = 30 * time.Second
)

// frame is one line of a stream.
type frame struct {
	// Now lets a browser with a wrong clock count down correctly.
	Now time.Time `json:"now"`
	// Page is absent in a heartbeat.
	Page json.RawMessage `json:"page,omitempty"`
	// Outage says why the page is out of date, and AsOf when it last was not.
	Outage string    `json:"outage,omitempty"`
	AsOf   time.Time `json:"asOf,omitzero"`
}

// stream answers with a line of JSON whenever the page changes. It is no EventSource, which cannot carry a token.
func (s *server) stream(build func(*view.Model, types.NamespacedName) page) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(s.sessions.ctx, cancel)()

		key := types.NamespacedName{Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}
		namespace := cmp.Or(key.Namespace, r.URL.Query().Get("namespace"), s.Namespace)
		joined, err := s.sessionFor(ctx, r, namespace)
		if err != nil {
			s.refuse(w, err, namespace)
			return
		}
		defer s.sessions.leave(joined)

		out := &frames{w: w}
		for {
			var current page
			read := joined.withModel(func(model *view.Model) { current = build(model, key) })
			if live.Denied(read.outage) {
				// A stream that has begun just ends. The page asks again, and is refused.
				if out.sent.IsZero() {
					s.refuse(w, read.outage, namespace)
				}
				return
			}
			if out.send(current, read) != nil || !live.Await(ctx, read.changed, frameInterval, refreshInterval) {
				return
			}
		}
	}
}

func (s *server) sessionFor(ctx context.Context, r *http.Request, namespace string) (*session, error) {
	if namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, errBadNamespace
	}
	if !s.ForwardToken {
		return s.sessions.join(ctx, "", namespace)
	}
	token := tokenOf(r)
	if token == "" {
		return nil, errNoToken
	}
	return s.sessions.join(ctx, token, namespace)
}

// frames writes a stream, leaving out what the browser already has.
type frames struct {
	w    http.ResponseWriter
	last frame
	sent time.Time
}

func (f *frames) send(current page, read reading) error {
	encoded, err := json.Marshal(current)
	if err != nil {
		return err
	}
	next := frame{Now: time.Now(), Page: encoded}
	if read.outage != nil {
		next.Outage, next.AsOf = read.outage.Error(), read.asOf
	}
	line := next
	if bytes.Equal(next.Page, f.last.Page) {
		if line.Page = nil; next.Outage == f.last.Outage && time.Since(f.sent) < heartbeat {
			return nil
		}
	}
	f.last, f.sent = next, next.Now

	f.w.Header().Set("Content-Type", "application/x-ndjson")
	// Else nginx, as an Ingress, holds the lines back.
	f.w.Header().Set("X-Accel-Buffering", "no")
	control := http.NewResponseController(f.w)
	if err := control.SetWriteDeadline(next.Now.Add(writeTimeout)); err != nil {
		return err
	}
	if err := json.NewEncoder(f.w).Encode(line); err != nil {
		return err
	}
	return control.Flush()
}
