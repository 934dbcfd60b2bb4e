package fence

import (
	"context"
	"net"
	"time"

	"k8s.io/client-go/rest"
)

// Guard returns a copy of the configuration whose connections send nothing once the fence is closed.
func (f *Fence) Guard(config *rest.Config) *rest.Config {
	dial := config.Dial
	if dial == nil {
		// These are client-go's defaults.
		dial = (&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext
	}
	config = rest.CopyConfig(config)
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		// By default the kernel goes on sending for minutes after the process has exited, so what was written during
		// a network partition would arrive when that ends.
		if tcp, ok := conn.(*net.TCPConn); ok {
			_ = tcp.SetLinger(0) // Fails only if the connection has ended already.
		}
		return &guarded{Conn: conn, fence: f}, nil
	}
	return config
}

type guarded struct {
	net.Conn
	fence *Fence
}

func (g *guarded) Write(p []byte) (int, error) {
	if err := g.fence.Err(); err != nil {
		return 0, err
	}
	return g.Conn.Write(p)
}
