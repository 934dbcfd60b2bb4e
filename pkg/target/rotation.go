package target

import (
	"context"
	"crypto/sha256"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
)

// credentials is the part of a connection that rotates.
type credentials struct {
	transport       http.RoundTripper
	key             string
	resourceVersion string
	// digest is that of the kubeconfig.
	digest string
}

func (c *credentials) closeIdle() { utilnet.CloseIdleConnectionsFor(c.transport) }

// credentialsIn returns the configuration in a kubeconfig Secret, and its credentials.
func (p *Pool) credentialsIn(secret *corev1.Secret) (*rest.Config, *credentials, error) {
	config, key, err := parseKubeConfig(secret)
	if err != nil {
		return nil, nil, err
	}
	if config.Dial = p.dial; config.Proxy == nil {
		// This is the default, but naming it keeps the transport out of client-go's process-wide cache.
		config.Proxy = http.ProxyFromEnvironment
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return smallFrames{next} })
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, nil, refuse(secret, "its certificates or key cannot be used")
	}
	digest := sha256.Sum256(secret.Data[key])
	return config, &credentials{transport: transport, key: key, resourceVersion: secret.ResourceVersion, digest: string(digest[:])}, nil
}

func (c *connection) rotate(creds *credentials) {
	c.credentials.Swap(creds).closeIdle()
	c.version.expire()
}

// renewer returns a connection's renew. It asks the API server, because the old credentials may be revoked sooner
// than a cache shows the new ones. Requests that are refused together share the read.
func (p *Pool) renewer(key types.NamespacedName, conn *connection) func(context.Context) {
	var reads shared[struct{}]
	read := func(none struct{}) (struct{}, error) {
		ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
		defer cancel()
		secret, err := p.Local().Core().Secrets(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
		if err != nil || secret.ResourceVersion == conn.credentials.Load().resourceVersion {
			return none, err
		}
		config, creds, err := p.credentialsIn(secret)
		// An operation that began on one server must not go on with another.
		if err == nil && config.Host == conn.configuredHost {
			conn.rotate(creds)
		}
		return none, err
	}
	return func(ctx context.Context) {
		asked := time.Now()
		// If there are no better credentials, the cluster's refusal is the error to report.
		_, _ = reads.get(ctx, func(f *fetched[struct{}]) bool { return f.started.After(asked) }, read)
	}
}

// sendAuthenticated sends a request, and once more if it is refused and the Secret holds newer credentials. A
// refused request has had no effect. Forbidden counts too: a certificate is revoked by taking its rights away.
func (c *connection) sendAuthenticated(req *http.Request) (*http.Response, error) {
	used := c.credentials.Load()
	resp, err := used.transport.RoundTrip(req)
	if err != nil || resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
		return resp, err
	}
	c.renew(req.Context())
	newer := c.credentials.Load()
	if newer == used || req.Body != nil && req.GetBody == nil {
		return resp, nil
	}
	_ = resp.Body.Close()
	again := req.Clone(req.Context())
	if req.GetBody != nil {
		if again.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	return newer.transport.RoundTrip(again)
}
