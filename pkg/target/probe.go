package target

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/version"
)

const (
	probeTimeout    = 15 * time.Second
	probeSuccessTTL = 30 * time.Second
	probeFailureTTL = time.Second
	nodesTTL        = 5 * time.Second
)

// Reachable returns an *UnreachableError unless the cluster answers and accepts the credentials.
// All Apps of a cluster share one probe, and a request that got no answer has the next call probe again.
func (c *Client) Reachable(ctx context.Context) error {
	_, err := c.Version(ctx)
	return err
}

// Version returns the cluster's Kubernetes version, as the last probe found it.
func (c *Client) Version(ctx context.Context) (version.Info, error) {
	return c.conn.version.get(ctx, recent[version.Info](probeSuccessTTL, probeFailureTTL), c.conn.probe)
}

func (c *connection) probe(version.Info) (version.Info, error) {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	var info version.Info
	answer, err := c.get(ctx, "/version", http.Header{"Accept": {"application/json"}})
	var unreachable *UnreachableError
	switch {
	case errors.As(err, &unreachable):
		return info, unreachable
	case errors.Is(err, context.DeadlineExceeded):
		return info, &UnreachableError{Err: fmt.Errorf("%s did not answer within %s", c.authority, probeTimeout)}
	case err != nil:
		return info, &UnreachableError{Err: err}
	}
	if json.Unmarshal(answer.body, &info) != nil || info.GitVersion == "" {
		return info, &UnreachableError{Err: fmt.Errorf("%s is not a Kubernetes API server", c.authority)}
	}
	return info, nil
}

type answer struct {
	header      http.Header
	body        []byte
	notModified bool
}

// get reads a path with the kubeconfig's own identity. Its errors never quote the body: a kubeconfig can name
// any server, and what that server says must not end up in an App's status.
func (c *connection) get(ctx context.Context, path string, header http.Header) (answer, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(c.host, "/")+path, nil)
	if err != nil {
		return answer{}, err
	}
	req.Header = header
	resp, err := (&http.Client{Transport: c}).Do(req)
	if wrapped := (*url.Error)(nil); errors.As(err, &wrapped) {
		return answer{}, wrapped.Err
	} else if err != nil {
		return answer{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	switch resp.StatusCode {
	case http.StatusOK:
		body, err := io.ReadAll(resp.Body)
		return answer{header: resp.Header, body: body}, err
	case http.StatusNotModified:
		return answer{notModified: true}, nil
	case http.StatusUnauthorized:
		return answer{}, &UnreachableError{Err: fmt.Errorf("%s does not accept the credentials", c.authority)}
	default:
		return answer{}, fmt.Errorf("%s answered %s with the status %d", c.authority, path, resp.StatusCode)
	}
}

// ReadyNodes counts the cluster's ready nodes, with the kubeconfig's own identity. It is a few seconds old at most.
func (c *Client) ReadyNodes(ctx context.Context) (int32, error) {
	return c.conn.nodes.get(ctx, recent[int32](nodesTTL, probeFailureTTL), func(int32) (int32, error) {
		nodes, err := c.conn.client.core.Nodes().List(context.Background(), metav1.ListOptions{ResourceVersion: "0"})
		if err != nil {
			return 0, fmt.Errorf("counting ready nodes: %w", err)
		}
		var ready int32
		for i := range nodes.Items {
			for _, condition := range nodes.Items[i].Status.Conditions {
				if condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue {
					ready++
				}
			}
		}
		return ready, nil
	})
}

// ClusterID returns the UID of the namespace kube-system, as it was read since that time with the kubeconfig's own
// identity. It is empty where that may not be read, or does not exist.
func (c *Client) ClusterID(ctx context.Context, since time.Time) (types.UID, error) {
	if c == nil {
		return "", nil // No client is no right to read it.
	}
	return c.conn.id.get(ctx, func(f *fetched[types.UID]) bool { return f.err == nil && f.started.After(since) }, func(types.UID) (types.UID, error) {
		ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
		defer cancel()
		namespace, err := c.conn.client.core.Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
		switch {
		case apierrors.IsForbidden(err), apierrors.IsNotFound(err):
			return "", nil
		case errors.Is(err, context.DeadlineExceeded):
			return "", &UnreachableError{Err: fmt.Errorf("%s did not answer within %s", c.conn.authority, probeTimeout)}
		case err != nil:
			return "", fmt.Errorf("reading the namespace %s: %w", metav1.NamespaceSystem, err)
		}
		return namespace.UID, nil
	})
}
