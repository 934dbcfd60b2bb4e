package dashboard

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
	heartbeat = 10 * time.Second
	// writeTimeout lets go of a browser that has stopped reading.
	writeTimeout = 30 * time.Second
)

// frame is one line of a stream.
type frame struct {
	// Now lets a browser with a wrong clock count down correctly.
	Now time.Time `json:"now"`
	// Page is absent in a heartbeat.
	Page json.RawMessage `json:"page,omitempty"`
	// Outage says why the page may be out of date.
	Outage string `json:"outage,omitempty"`
}

// refusal is the body of a response that is no stream.
type refusal struct {
	Error string `json:"error"`
	// TakesToken is set if another token could help.
	TakesToken bool `json:"takesToken"`
}

// stream answers with a line of JSON whenever the page changes. It is no EventSource, which cannot carry a token.
func (s *server) stream(build func(*view.Model, types.NamespacedName) page) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(s.sessions.ctx, cancel)()

		key := types.NamespacedName{Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}
		joined, err := s.sessionFor(ctx, r, cmp.Or(key.Namespace, r.URL.Query().Get("namespace"), s.Namespace))
		if err != nil {
			s.refuse(w, err)
			return
		}
		defer s.sessions.leave(joined)

		out := &frames{w: w}
		for {
			var current page
			var outage error
			changed := joined.withModel(func(model *view.Model, err error) { current, outage = build(model, key), err })
			if live.Denied(outage) {
				// A stream that has begun just ends. The page asks again, and is refused.
				if out.sent.IsZero() {
					s.refuse(w, outage)
				}
				return
			}
			if out.send(current, outage) != nil || !live.Await(ctx, changed, frameInterval, refreshInterval) {
				return
			}
		}
	}
}

func (s *server) sessionFor(ctx context.Context, r *http.Request, namespace string) (*session, error) {
	if namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, apierrors.NewBadRequest("that is not the name of a namespace")
	}
	if !s.ForwardToken {
		return s.sessions.join(ctx, "", namespace)
	}
	token := tokenOf(r)
	if token == "" {
		return nil, apierrors.NewUnauthorized("this dashboard needs your Kubernetes bearer token")
	}
	return s.sessions.join(ctx, token, namespace)
}

func (s *server) refuse(w http.ResponseWriter, err error) {
	status := http.StatusBadGateway
	switch {
	case apierrors.IsUnauthorized(err):
		status = http.StatusUnauthorized
		w.Header().Set("WWW-Authenticate", "Bearer")
	case apierrors.IsForbidden(err):
		status = http.StatusForbidden
	case apierrors.IsBadRequest(err):
		status = http.StatusBadRequest
	case errors.Is(err, errBusy):
		status = http.StatusServiceUnavailable
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(refusal{err.Error(), s.ForwardToken}) // Nobody is left to tell.
}

// frames writes a stream, leaving out what the browser already has.
type frames struct {
	w    http.ResponseWriter
	last frame
	sent time.Time
}

func (f *frames) send(current page, outage error) error {
	encoded, err := json.Marshal(current)
	if err != nil {
		return err
	}
	next := frame{Now: time.Now(), Page: encoded}
	if outage != nil {
		next.Outage = outage.Error()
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
