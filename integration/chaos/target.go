package main

// What a gateway adds to a target cluster: an identity of its own, and the times at which Strata sent its starts.

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"path"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"strata.dev/strata/integration/localcluster"
)

// These are the same bytes in JSON and in protobuf.
var (
	uidPattern    = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	recordPattern = regexp.MustCompile(`sh\.helm\.release\.v1\.[a-z]+\.v\d+`)
)

// renew makes the cluster another one.
func (g *gateway) renew() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.uid = uuid.NewUUID()
}

func (g *gateway) clusterID() types.UID {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.uid
}

func (g *gateway) showUID(response *http.Response) error {
	defer func(body io.Closer) { _ = body.Close() }(response.Body)
	body, err := io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(uidPattern.ReplaceAllLiteral(body, []byte(g.clusterID()))))
	return err
}

func (g *gateway) noteIfRecord(r *http.Request) {
	if r.Method != http.MethodPost || path.Base(r.URL.Path) != "secrets" {
		return
	}
	now := time.Now()
	body, _ := io.ReadAll(r.Body) // What was cut short is refused upstream.
	r.Body = io.NopCloser(bytes.NewReader(body))
	if name := string(recordPattern.Find(body)); name != "" {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.sent[name] = append(g.sent[name], now)
	}
}

// sentAt returns when Strata sent a start. The time that it then spent in a gateway does not age Strata's reading.
func (g *gateway) sentAt(start localcluster.Event) time.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, sent := range slices.Backward(g.sent[start.Name]) {
		if sent.Before(start.Time) {
			return sent
		}
	}
	return start.Time
}

// history returns all that has reached the target, with each start at the time when it was sent.
func (w *world) history(ctx context.Context) (localcluster.Events, error) {
	// Each kind has its own watch, so what is newer than a Sync may have gaps.
	last := w.target.Recorder.Events("").Last().ResourceVersion
	if err := w.target.Recorder.Sync(ctx, ""); err != nil {
		return nil, err
	}
	events := w.target.Recorder.Events("").Where(func(e localcluster.Event) bool { return e.ResourceVersion <= last })
	for i, e := range events {
		if isStart(e) {
			events[i].Time = w.gateways[e.Namespace].sentAt(e)
		}
	}
	return events, nil
}
