package target

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"
)

const (
	userAgent = "strata"
	// requestTimeout is a little over the API server's own. Helm sends its requests without a deadline.
	requestTimeout = 65 * time.Second
	// maxResponse keeps a server that someone's kubeconfig names from exhausting the controller's memory.
	maxResponse = 128 << 20
)

// connection is what all clients of one kubeconfig share. It is their http.RoundTripper.
type connection struct {
	configuredHost string
	host           string
	authority      string
	credentials    atomic.Pointer[credentials]
	// renew takes in the latest credentials, if there are any.
	renew func(context.Context)
	// client has the kubeconfig's own identity.
	client    *Client
	documents *documents

	version shared[version.Info]
	apis    shared[*APIs]
	nodes   shared[int32]
	id      shared[types.UID]
}

func newConnection(config *rest.Config, creds *credentials, docs *documents) (*connection, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	c := &connection{configuredHost: config.Host, host: server.String(), authority: server.Host, documents: docs, renew: func(context.Context) {}}
	c.credentials.Store(creds)
	if c.client, err = newClient(c, c); err != nil {
		return nil, err
	}
	return c, nil
}

// RoundTrip bounds every request but watches, and marks those that got no answer as unreachable.
func (c *connection) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Host != c.authority {
		return nil, errors.New("refusing a redirect that would take the cluster's credentials to another host")
	}
	if req.URL.RawQuery != "" && req.URL.Query().Get("watch") == "true" {
		return c.send(req.Context(), req)
	}
	ctx, cancel := context.WithTimeout(req.Context(), requestTimeout)
	resp, err := c.send(req.Context(), req.WithContext(ctx))
	if err != nil {
		cancel()
		return nil, err
	}
	resp.Body = &boundedBody{ReadCloser: resp.Body, left: maxResponse, done: cancel}
	return resp, nil
}

// send blames the cluster for a request that got no answer, unless the caller gave up on it.
func (c *connection) send(caller context.Context, req *http.Request) (*http.Response, error) {
	resp, err := c.sendAuthenticated(req)
	if err != nil && caller.Err() == nil {
		c.version.expireSuccess()
		return nil, &UnreachableError{Err: err}
	}
	return resp, err
}

type boundedBody struct {
	io.ReadCloser
	left int
	done context.CancelFunc
}

func (b *boundedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.left -= n; b.left < 0 {
		return n, fmt.Errorf("the cluster's response is larger than %d MiB", maxResponse>>20)
	}
	return n, err
}

func (b *boundedBody) Close() error {
	defer b.done()
	return b.ReadCloser.Close()
}
