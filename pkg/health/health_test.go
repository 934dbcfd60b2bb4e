package health

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"

	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/pkg/target"
)

var cluster *localcluster.Cluster

func TestMain(m *testing.M) {
	var err error
	if cluster, err = localcluster.Start(localcluster.Options{Bare: true}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	SetDefaultEventuallyTimeout(time.Minute)
	code := m.Run()
	_ = cluster.Stop()
	os.Exit(code)
}

// counter counts requests, and the watches that are open.
type counter struct {
	next              http.RoundTripper
	requests, watches atomic.Int32
}

type countedBody struct {
	io.ReadCloser
	closed func()
}

func (b countedBody) Close() error {
	b.closed()
	return b.ReadCloser.Close()
}

func (c *counter) RoundTrip(r *http.Request) (*http.Response, error) {
	c.requests.Add(1)
	resp, err := c.next.RoundTrip(r)
	if err == nil && r.URL.Query().Has("watch") {
		c.watches.Add(1)
		resp.Body = countedBody{resp.Body, sync.OnceFunc(func() { c.watches.Add(-1) })}
	}
	return resp, err
}

func connect(g *WithT) (*target.Pool, *counter) {
	count := &counter{}
	config := rest.CopyConfig(cluster.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		count.next = next
		return count
	})
	pool, err := target.NewPool(config)
	g.Expect(err).NotTo(HaveOccurred())
	return pool, count
}

// createHeld creates a Deployment, named after the test, that is not ready until it is told to be.
func createHeld(t *testing.T) (*unstructured.Unstructured, []Object) {
	t.Helper()
	g, name := NewWithT(t), strings.ToLower(t.Name())+"-"+rand.String(5)
	cluster.Simulator.Hold("default", name)
	u := parse(g, `{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: default, name: `+name+`}, spec: {
  selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: main, image: example.invalid/a}]}}}}`)
	g.Expect(cluster.Client.Create(t.Context(), u)).To(Succeed())
	return u, []Object{ObjectOf(u, "")}
}

func inBackground(run func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- run() }()
	return done
}

func beHealthy() OmegaMatcher { return And(HaveField("Unhealthy", ""), HaveField("Err", Succeed())) }

func TestKindsWithoutReadinessCostNoRequest(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	pool, count := connect(g)
	var objects []Object
	for _, kind := range []string{"ConfigMap", "Secret", "Service", "Role.rbac.authorization.k8s.io", "App.application.giantswarm.io"} {
		objects = append(objects, Object{GVK: schema.ParseGroupKind(kind).WithVersion("v1"), Namespace: "default", Name: "x"})
	}
	g.Expect(Check(ctx, pool.Local(), objects)).To(BeEmpty())
	g.Expect(Wait(ctx, pool.Local(), objects, nil)).To(Succeed())
	watching, cancel := context.WithCancel(ctx)
	Watch(watching, pool.Local(), objects, nil, func(state State) {
		g.Expect(state).To(beHealthy())
		cancel()
	})
	g.Expect(count.requests.Load()).To(BeZero())
}

func TestAWatchExistsOnlyWhileItIsNeeded(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	pool, count := connect(g)
	u, objects := createHeld(t)
	g.Expect(Check(ctx, pool.Local(), objects)).To(ContainSubstring("is not ready"))

	done := inBackground(func() error { return WaitApplied(ctx, pool.Local(), []*unstructured.Unstructured{u}, nil) })
	g.Eventually(count.watches.Load).Should(BeEquivalentTo(1))
	cluster.Simulator.Recover("default", u.GetName())
	g.Eventually(done).Should(Receive(Succeed()))
	g.Eventually(count.watches.Load).Should(BeZero())
	g.Expect(Check(ctx, pool.Local(), objects)).To(BeEmpty())

	done = inBackground(func() error { return WaitGone(ctx, pool.Local(), objects, nil) })
	g.Eventually(count.watches.Load).Should(BeEquivalentTo(1))
	g.Expect(cluster.Client.Delete(ctx, u)).To(Succeed())
	g.Eventually(done).Should(Receive(Succeed()))
	g.Eventually(count.watches.Load).Should(BeZero())
}

func TestARereadAsksTheClusterOnceAndLeavesNoWatchBehind(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	pool, count := connect(g)
	_, objects := createHeld(t)
	// A Job that is gone has a final result, which is never read again but must still be counted.
	objects = append(objects, Object{GVK: jobKind.WithVersion("v1"), Namespace: "default", Name: "finished"})
	reread, states := make(chan time.Time), make(chan State, 10)
	go Watch(ctx, pool.Local(), objects, reread, func(state State) { states <- state })
	g.Eventually(states).Should(Receive())
	g.Eventually(count.watches.Load).Should(BeEquivalentTo(1))

	before, wanted := count.requests.Load(), time.Now()
	reread <- wanted
	g.Eventually(states).Should(Receive(And(
		HaveField("ReadAt", BeTemporally(">=", wanted)), HaveField("Unhealthy", ContainSubstring("Ready: 0/1")))))
	g.Eventually(count.watches.Load).Should(BeEquivalentTo(1))
	g.Eventually(count.requests.Load).Should(Equal(before+2), "one list and one watch")

	reread <- wanted
	g.Consistently(states, time.Second).ShouldNot(Receive(), "that time has been served")
}

func TestMissingRightsEndAWait(t *testing.T) {
	g := NewWithT(t)
	pool, _ := connect(g)
	tenant, err := pool.Impersonate(types.NamespacedName{Namespace: "default", Name: "nobody"})
	g.Expect(err).NotTo(HaveOccurred())
	_, objects := createHeld(t)
	g.Expect(Wait(t.Context(), tenant, objects, nil)).To(Satisfy(apierrors.IsForbidden))
}

func TestWatchesOutliveARestartOfTheAPIServer(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	pool, count := connect(g)
	u, objects := createHeld(t)
	var last atomic.Pointer[State]
	go Watch(ctx, pool.Local(), objects, nil, func(state State) { last.Store(&state) })
	done := inBackground(func() error { return Wait(ctx, pool.Local(), objects, nil) })
	g.Eventually(count.watches.Load).Should(BeEquivalentTo(2))
	g.Eventually(last.Load).Should(HaveValue(HaveField("Unhealthy", ContainSubstring("Ready: 0/1"))))

	cluster.StopAPIServer()
	g.Eventually(last.Load).Should(HaveValue(HaveField("Err", HaveOccurred())))
	g.Expect(cluster.StartAPIServer(ctx)).To(Succeed())
	cluster.Simulator.Recover("default", u.GetName())
	g.Eventually(done).Should(Receive(Succeed()))
	g.Eventually(last.Load).Should(HaveValue(beHealthy()))

	cluster.Simulator.Crash("default", u.GetName())
	g.Eventually(last.Load).Should(HaveValue(HaveField("Unhealthy", ContainSubstring("Ready: 0/1"))))
}
