package fence

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
)

const length = time.Hour

// clocked is a Fence whose clocks move only when they are told to, so that none of its timers fires.
type clocked struct {
	*Fence
	at atomic.Pointer[instant]
}

func newClocked() *clocked {
	c := &clocked{Fence: New()}
	c.at.Store(&instant{})
	c.now = func() instant { return *c.at.Load() }
	return c
}

func (c *clocked) move(monotonic, wall time.Duration) {
	c.at.Store(&instant{c.now().monotonic.Add(monotonic), c.now().wall.Add(wall)})
}

func (c *clocked) pass(d time.Duration) { c.move(d, d) }

// renew renews a lease with a request that takes that long.
func (c *clocked) renew(lease string, takes time.Duration) {
	_ = c.Renew(lease, length, func() error { c.pass(takes); return nil })
}

func TestWhatClosesTheFence(t *testing.T) {
	const most = length * 2 / 3
	for name, test := range map[string]struct {
		then   func(*clocked)
		closed bool
	}{
		"renewals in time":       {func(c *clocked) { c.pass(most); c.renew("a", 0); c.pass(most) }, false},
		"a freeze":               {func(c *clocked) { c.pass(length) }, true},
		"a suspended machine":    {func(c *clocked) { c.move(0, length) }, true},
		"a clock that goes back": {func(c *clocked) { c.move(length, -length) }, true},
		"a late answer":          {func(c *clocked) { c.renew("a", most); c.pass(most) }, true},
		"a renewal after a gap":  {func(c *clocked) { c.pass(length); c.renew("a", 0) }, true},
		"an answer after a gap":  {func(c *clocked) { c.pass(most); c.renew("a", most) }, true},
		"a failed renewal": {func(c *clocked) {
			c.pass(most)
			_ = c.Renew("a", length, func() error { return io.EOF })
			c.pass(most)
		}, true},
		"only the other lease is renewed": {func(c *clocked) { c.pass(most); c.renew("b", 0); c.pass(most) }, true},
		"the lease is taken away":         {func(c *clocked) { c.Lose("a") }, true},
		"standing by for the other lease": {func(c *clocked) { c.Lose("b") }, false},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClocked()
			c.renew("a", 0)
			test.then(c)
			if test.closed {
				NewWithT(t).Expect(c.Err()).To(MatchError(HavePrefix("lost the lease a")))
			} else {
				NewWithT(t).Expect(c.Err()).To(Succeed())
			}
		})
	}
}

func TestAClosedFenceTakesNoLease(t *testing.T) {
	c := newClocked()
	c.renew("a", 0)
	c.pass(length)
	NewWithT(t).Expect(c.Renew("b", length, func() error { return errors.New("sent") })).To(MatchError(HavePrefix("lost the lease a")))
}

func TestTheFenceClosesWithoutAWrite(t *testing.T) {
	f := New()
	NewWithT(t).Expect(f.Renew("a", time.Millisecond, func() error { return nil })).To(Succeed())
	<-f.Done()
}

func TestARequestThatIsFrozenOnItsWayNeverArrives(t *testing.T) {
	for name, http2 := range map[string]bool{"HTTP1": false, "HTTP2": true} {
		t.Run(name, func(t *testing.T) {
			g, c := NewWithT(t), newClocked()
			var arrived atomic.Int32
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrived.Add(1) }))
			server.EnableHTTP2, server.Config.ErrorLog = http2, log.New(io.Discard, "", 0)
			server.StartTLS()
			client, err := rest.HTTPClientFor(c.Guard(&rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}))
			g.Expect(err).NotTo(HaveOccurred())
			send := func(ctx context.Context) error {
				request, _ := http.NewRequestWithContext(ctx, http.MethodDelete, server.URL, nil)
				response, err := client.Do(request)
				if err != nil {
					return err
				}
				return response.Body.Close()
			}
			c.renew("a", 0)
			g.Expect(send(t.Context())).To(Succeed())

			freeze := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { c.pass(length) }}
			g.Expect(send(httptrace.WithClientTrace(t.Context(), freeze))).NotTo(Succeed())

			server.Close()
			g.Expect(arrived.Load()).To(BeEquivalentTo(1))
		})
	}
}

func TestAConnectionEndsWithoutSendingWhatIsLeft(t *testing.T) {
	g := NewWithT(t)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { _ = listener.Close() }()
	conn, err := New().Guard(&rest.Config{}).Dial(t.Context(), "tcp", listener.Addr().String())
	g.Expect(err).NotTo(HaveOccurred())
	peer, err := listener.Accept()
	g.Expect(err).NotTo(HaveOccurred())

	g.Expect(conn.Close()).To(Succeed())

	_, err = io.ReadAll(peer)
	g.Expect(err).To(MatchError(syscall.ECONNRESET))
}
