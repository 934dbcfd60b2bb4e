// Package target holds the connections to target clusters, one per kubeconfig.
package target

import (
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// Client leads to one cluster, with one identity. It is safe for concurrent use, and needs no closing.
type Client struct {
	conn *connection
	// user is whom the client impersonates, if anyone.
	user     string
	config   *rest.Config
	core     corev1client.CoreV1Interface
	dynamic  dynamic.Interface
	metadata metadata.Interface
}

func newClient(conn *connection, transport http.RoundTripper) (*Client, error) {
	c := &Client{conn: conn, config: &rest.Config{
		Host:           conn.host,
		Transport:      transport,
		QPS:            -1, // The server's priority and fairness sets the pace.
		WarningHandler: rest.NoWarnings{},
	}}
	httpClient := &http.Client{Transport: transport}
	protobuf := c.Config()
	protobuf.ContentType = runtime.ContentTypeProtobuf

	var err error
	if c.core, err = corev1client.NewForConfigAndClient(protobuf, httpClient); err != nil {
		return nil, fmt.Errorf("making the core client: %w", err)
	}
	if c.dynamic, err = dynamic.NewForConfigAndClient(c.config, httpClient); err != nil {
		return nil, fmt.Errorf("making the dynamic client: %w", err)
	}
	if c.metadata, err = metadata.NewForConfigAndClient(c.config, httpClient); err != nil {
		return nil, fmt.Errorf("making the metadata client: %w", err)
	}
	return c, nil
}

// Config returns a configuration that the caller may modify. Clients made from it share the connection.
func (c *Client) Config() *rest.Config { return rest.CopyConfig(c.config) }

// Core returns a client for the core API group.
func (c *Client) Core() corev1client.CoreV1Interface { return c.core }

// Dynamic returns a client for any kind.
func (c *Client) Dynamic() dynamic.Interface { return c.dynamic }

// Metadata returns a client that reads only objects' metadata.
func (c *Client) Metadata() metadata.Interface { return c.metadata }

// KubeConfigKey returns the key of the Secret that the client was made from. It is empty for the local cluster.
func (c *Client) KubeConfigKey() string { return c.conn.credentials.Load().key }

// Identity is equal for clients that reach the same server with the same rights, through whichever Secret.
func (c *Client) Identity() string { return c.conn.credentials.Load().digest + c.user }
