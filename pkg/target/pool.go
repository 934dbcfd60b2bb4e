package target

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
)

const defaultIdleAfter = 5 * time.Minute

// Pool holds one connection for the local cluster and one for each kubeconfig Secret that is in use.
type Pool struct {
	local     *connection
	documents *documents
	idleAfter time.Duration
	dial      func(ctx context.Context, network, address string) (net.Conn, error)

	mu      sync.Mutex
	remotes map[types.NamespacedName]*remote
}

type remote struct {
	conn *connection
	// expiry only forgets the connection. Clients that are still held go on working, and its sockets
	// close by themselves once they are idle.
	expiry *time.Timer
}

// NewPool returns a Pool whose local cluster is reached through the configuration. It sends no request.
// If the configuration has a Dial function, that opens the connections to all clusters.
func NewPool(local *rest.Config) (*Pool, error) {
	p := &Pool{documents: newDocuments(), idleAfter: defaultIdleAfter, dial: local.Dial, remotes: map[types.NamespacedName]*remote{}}
	config := rest.CopyConfig(local)
	if config.UserAgent == "" {
		config.UserAgent = userAgent
	}
	roundTripper, err := rest.TransportFor(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to the local cluster: %w", err)
	}
	if p.local, err = newConnection(config, &credentials{transport: roundTripper}, p.documents); err != nil {
		return nil, fmt.Errorf("connecting to the local cluster: %w", err)
	}
	return p, nil
}

// Local returns a client for the local cluster, with the controller's own rights.
func (p *Pool) Local() *Client { return p.local.client }

// Impersonate returns a client for the local cluster that has the rights of a service account, and no others.
func (p *Pool) Impersonate(serviceAccount types.NamespacedName) (*Client, error) {
	user := "system:serviceaccount:" + serviceAccount.Namespace + ":" + serviceAccount.Name
	client, err := newClient(p.local, transport.NewImpersonatingRoundTripper(transport.ImpersonationConfig{UserName: user}, p.local))
	if err == nil {
		client.user = user
	}
	return client, err
}

// Cached returns the client that Remote made from this very version of a Secret, which spares reading the Secret.
func (p *Pool) Cached(secret types.NamespacedName, resourceVersion string) (*Client, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r, ok := p.remotes[secret]
	if !ok || resourceVersion == "" || r.conn.credentials.Load().resourceVersion != resourceVersion {
		return nil, false
	}
	r.expiry.Reset(p.idleAfter)
	return r.conn.client, true
}

// Remote returns a client for the kubeconfig in the Secret. It sends no request. Every error is a *KubeConfigError.
//
// New credentials for the same server also reach the clients that were handed out before, so an operation
// outlives a rotation. A client whose request is refused looks for them itself, in the local cluster's Secret.
func (p *Pool) Remote(secret *corev1.Secret) (*Client, error) {
	key := types.NamespacedName{Namespace: secret.Namespace, Name: secret.Name}
	if client, ok := p.Cached(key, secret.ResourceVersion); ok {
		return client, nil
	}
	config, creds, err := p.credentialsIn(secret)
	if err != nil {
		return nil, err
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if r, ok := p.remotes[key]; ok && r.conn.configuredHost == config.Host {
		if secret.ResourceVersion == "" || r.conn.credentials.Load().resourceVersion != secret.ResourceVersion {
			r.conn.rotate(creds)
		}
		r.expiry.Reset(p.idleAfter)
		return r.conn.client, nil
	}
	conn, err := newConnection(config, creds, p.documents)
	if err != nil {
		return nil, refuse(secret, "its server is not a URL")
	}
	conn.renew = p.renewer(key, conn)
	p.remotes[key] = &remote{conn: conn, expiry: time.AfterFunc(p.idleAfter, func() { p.forget(key, conn) })}
	return conn.client, nil
}

func (p *Pool) forget(key types.NamespacedName, conn *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r, ok := p.remotes[key]; ok && r.conn == conn {
		delete(p.remotes, key)
	}
	conn.credentials.Load().closeIdle()
}
