package localcluster

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"sync"
	"time"

	"k8s.io/client-go/rest"
)

// throttleLag is how late a Proxy with the fault Throttle passes data on.
const throttleLag = 250 * time.Millisecond

// Proxy is a way to a cluster that can be cut or slowed without disturbing the cluster's other clients.
type Proxy struct {
	// Config and Kubeconfig lead through the proxy as the administrator. For another user, copy Config.Host.
	Config     *rest.Config
	Kubeconfig []byte

	upstream string
	listener net.Listener
	fault    *faultSwitch
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

// NewProxy forwards connections from a new port on loopback to the API server, until Close.
func (c *Cluster) NewProxy() (*Proxy, error) {
	server, err := url.Parse(c.Config.Host)
	if err != nil {
		return nil, fmt.Errorf("reading the API server's address: %w", err)
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listening for the proxy: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	p := &Proxy{Config: rest.CopyConfig(c.Config), upstream: server.Host, listener: listener, fault: newFaultSwitch(), cancel: cancel}
	p.Config.Host = "https://" + listener.Addr().String()
	if p.Kubeconfig, err = Kubeconfig(p.Config); err != nil {
		p.Close()
		return nil, err
	}
	p.running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			p.running.Go(func() { p.serve(ctx, conn) })
		}
	})
	return p, nil
}

// SetFault makes the proxy misbehave, on open connections too, or with Healthy fixes it.
func (p *Proxy) SetFault(fault Fault) { p.fault.set(fault) }

// Close stops the proxy.
func (p *Proxy) Close() {
	p.cancel()
	_ = p.listener.Close()
	p.running.Wait()
}

func (p *Proxy) serve(ctx context.Context, client net.Conn) {
	defer func() { _ = client.Close() }()
	if p.fault.await(ctx) == Down {
		return
	}
	server, err := new(net.Dialer).DialContext(ctx, "tcp", p.upstream)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p.running.Go(func() { p.pump(ctx, client, server); cancel() })
	p.running.Go(func() { p.pump(ctx, server, client); cancel() })
	for {
		fault, changed := p.fault.get()
		if fault == Down {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func (p *Proxy) pump(ctx context.Context, from, to net.Conn) {
	buffer := make([]byte, 256<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		switch p.fault.await(ctx) {
		case Down:
			return
		case Throttle:
			time.Sleep(throttleLag)
		case Healthy, Hang:
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
