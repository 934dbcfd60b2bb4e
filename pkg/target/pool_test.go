package target

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"strata.dev/strata/integration/localcluster"
)

var (
	cluster   *localcluster.Cluster
	secretKey = types.NamespacedName{Namespace: "org", Name: "prod-kubeconfig"}
)

func TestMain(m *testing.M) {
	var err error
	if cluster, err = localcluster.Start(localcluster.Options{Bare: true, Nodes: 2}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	SetDefaultEventuallyTimeout(time.Minute)
	code := m.Run()
	_ = cluster.Stop()
	os.Exit(code)
}

func newTestPool(g *WithT) *Pool {
	pool, err := NewPool(cluster.Config)
	g.Expect(err).NotTo(HaveOccurred())
	return pool
}

func secretFor(g *WithT, version string, config *rest.Config) *corev1.Secret {
	kubeconfig, err := localcluster.Kubeconfig(config)
	g.Expect(err).NotTo(HaveOccurred())
	return secretWith(version, map[string]string{"value": string(kubeconfig)})
}

func connect(g *WithT, pool *Pool, version string, config *rest.Config) *Client {
	client, err := pool.Remote(secretFor(g, version, config))
	g.Expect(err).NotTo(HaveOccurred())
	return client
}

func whoAmI(ctx context.Context, g *WithT, c *Client) authenticationv1.UserInfo {
	review, err := kubernetes.NewForConfigOrDie(c.Config()).AuthenticationV1().SelfSubjectReviews().
		Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	return review.Status.UserInfo
}

func TestImpersonationLeavesNoneOfTheControllersRights(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	pool := newTestPool(g)
	tenant, err := pool.Impersonate(types.NamespacedName{Namespace: "team", Name: "default"})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(whoAmI(ctx, g, tenant)).To(And(
		HaveField("Username", "system:serviceaccount:team:default"),
		HaveField("Groups", ConsistOf("system:serviceaccounts", "system:serviceaccounts:team", "system:authenticated"))))
	_, err = tenant.Core().Secrets("default").List(ctx, metav1.ListOptions{})
	g.Expect(Explain(err)).To(MatchError(HavePrefix("grant the service account team/default the permission to list secrets in namespace default")))
	g.Expect(whoAmI(ctx, g, pool.Local()).Username).To(Equal("admin"))
}

func TestRotationReachesClientsThatAreHeld(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	pool := newTestPool(g)
	held := connect(g, pool, "1", cluster.Config)
	cached, _ := pool.Cached(secretKey, "1")
	g.Expect(cached).To(BeIdenticalTo(held))
	_, ok := pool.Cached(secretKey, "2")
	g.Expect(ok).To(BeFalse())

	rotated, err := cluster.UserConfig("successor")
	g.Expect(err).NotTo(HaveOccurred())
	connect(g, pool, "2", rotated)
	g.Expect(whoAmI(ctx, g, held).Username).To(Equal("successor"))

	// An operation that began on one server must not go on with another.
	rotated.Host = "https://127.0.0.1:1"
	g.Expect(connect(g, pool, "3", rotated).Config().Host).To(HavePrefix(rotated.Host))
	g.Expect(whoAmI(ctx, g, held).Username).To(Equal("successor"))
}

func TestARefusedClientFindsNewCredentialsItself(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	expired := rest.AnonymousClientConfig(cluster.Config)
	expired.BearerToken = "expired"
	secret := secretFor(g, "", expired)
	g.Expect(cluster.CreateNamespace(ctx, secret.Namespace)).To(Succeed())
	g.Expect(cluster.Client.Create(ctx, secret)).To(Succeed())
	pool := newTestPool(g)
	held, err := pool.Remote(secret)
	g.Expect(err).NotTo(HaveOccurred())
	// An operation can last longer than the pool remembers its connection.
	pool.forget(secretKey, held.conn)
	store := func(config *rest.Config) {
		secret.Data = secretFor(g, "", config).Data
		g.Expect(cluster.Client.Update(ctx, secret)).To(Succeed())
	}

	proxy, err := cluster.NewProxy()
	g.Expect(err).NotTo(HaveOccurred())
	defer proxy.Close()
	store(proxy.Config)
	_, err = held.Core().Namespaces().Get(ctx, "default", metav1.GetOptions{})
	g.Expect(err).To(Satisfy(IsUnreachable), "these are another server's")

	store(cluster.Config)
	g.Expect(whoAmI(ctx, g, held).Username).To(Equal("admin"))
	g.Expect(cluster.Client.Delete(ctx, secret)).To(Succeed())
}

func TestEveryClientDialsAsTheLocalConfigurationDoes(t *testing.T) {
	g, config, closed := NewWithT(t), rest.CopyConfig(cluster.Config), errors.New("closed")
	config.Dial = func(context.Context, string, string) (net.Conn, error) { return nil, closed }
	pool, err := NewPool(config)
	g.Expect(err).NotTo(HaveOccurred())
	tenant, err := pool.Impersonate(types.NamespacedName{Namespace: "team", Name: "default"})
	g.Expect(err).NotTo(HaveOccurred())
	for _, client := range []*Client{pool.Local(), tenant, connect(g, pool, "1", cluster.Config), connect(g, pool, "2", cluster.Config)} {
		_, err := client.Core().Namespaces().Get(t.Context(), "default", metav1.GetOptions{})
		g.Expect(err).To(MatchError(closed))
	}
}

func TestAnUnusedConnectionIsReleased(t *testing.T) {
	g := NewWithT(t)
	pool := newTestPool(g)
	pool.idleAfter = time.Millisecond
	held := connect(g, pool, "1", cluster.Config)
	g.Eventually(func() int {
		pool.mu.Lock()
		defer pool.mu.Unlock()
		return len(pool.remotes)
	}).Should(BeZero())
	g.Expect(held.Reachable(t.Context())).To(Succeed())
}

func TestAConnectionKeepsNothingOfAnOversizedRequest(t *testing.T) {
	g := NewWithT(t)
	record := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "record"}, Data: map[string][]byte{"release": make([]byte, 900<<10)}}
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // The second empties sync.Pools.
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	clients := make([]*Client, 20)
	for i := range clients {
		clients[i] = connect(g, newTestPool(g), "1", cluster.Config)
		g.Expect(clients[i].Reachable(t.Context())).To(Succeed())
	}
	before := heap()
	for _, client := range clients {
		g.Expect(client.Core().Secrets("default").Create(t.Context(), record, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})).
			To(HaveField("Data", record.Data))
	}
	g.Expect((heap() - before) / len(clients)).To(BeNumerically("<", 64<<10))
	runtime.KeepAlive(clients)
}

func TestReachabilityFollowsTheCluster(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	proxy, err := cluster.NewProxy()
	g.Expect(err).NotTo(HaveOccurred())
	defer proxy.Close()
	client := connect(g, newTestPool(g), "1", proxy.Config)
	g.Expect(client.Reachable(ctx)).To(Succeed())

	proxy.SetFault(localcluster.Down)
	_, err = client.Core().Namespaces().Create(ctx, &corev1.Namespace{}, metav1.CreateOptions{})
	g.Expect(err).To(Satisfy(IsUnreachable))
	g.Expect(client.Reachable(ctx)).To(Satisfy(IsUnreachable))
	proxy.SetFault(localcluster.Healthy)
	g.Eventually(client.Reachable).WithArguments(ctx).Should(Succeed())
}

func TestRefusedCredentialsCountAsUnreachable(t *testing.T) {
	g := NewWithT(t)
	config := rest.AnonymousClientConfig(cluster.Config)
	config.BearerToken = "expired"
	g.Expect(connect(g, newTestPool(g), "1", config).Reachable(t.Context())).
		To(And(Satisfy(IsUnreachable), MatchError(ContainSubstring("does not accept the credentials"))))
}

func TestCallersShareOneProbeAndMayLeaveIt(t *testing.T) {
	g := NewWithT(t)
	var probes atomic.Int32
	answer := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		probes.Add(1)
		<-answer
		_, _ = w.Write([]byte(`{"gitVersion": "v1.34.0"}`))
	}))
	defer server.Close()
	client := connect(g, newTestPool(g), "1", &rest.Config{Host: server.URL})

	gone, cancel := context.WithCancel(t.Context())
	cancel()
	g.Expect(client.Reachable(gone)).To(MatchError(context.Canceled))
	var callers sync.WaitGroup
	errs := make([]error, 50)
	for i := range errs {
		callers.Go(func() { errs[i] = client.Reachable(t.Context()) })
	}
	close(answer)
	callers.Wait()
	g.Expect(errs).To(HaveEach(Succeed()))
	g.Expect(probes.Load()).To(BeEquivalentTo(1))
}

func TestAServerThatIsNoClusterIsNeitherQuotedNorFollowed(t *testing.T) {
	var followed atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { followed.Store(true) }))
	defer other.Close()
	for cause, handler := range map[string]http.HandlerFunc{
		"not a Kubernetes API server": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("private")) },
		"the status 500":              func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "private", http.StatusInternalServerError) },
		"refusing a redirect":         func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other.URL, http.StatusFound) },
	} {
		g := NewWithT(t)
		server := httptest.NewServer(handler)
		err := connect(g, newTestPool(g), "1", &rest.Config{Host: server.URL}).Reachable(t.Context())
		server.Close()
		g.Expect(err).To(Satisfy(IsUnreachable))
		g.Expect(err.Error()).To(And(ContainSubstring(cause), Not(ContainSubstring("private"))))
		g.Expect(followed.Load()).To(BeFalse())
	}
}

func TestAPIsAreSharedUntilTheyChange(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	pool := newTestPool(g)
	remote := connect(g, pool, "1", cluster.Config)
	before, err := pool.Local().APIs(ctx)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(before.Versions).To(ContainElements("v1", "v1/Pod", "apps/v1", "apps/v1/Deployment"))
	g.Expect(pool.Local().APIs(ctx)).To(BeIdenticalTo(before))
	g.Expect(remote.APIs(ctx)).To(BeIdenticalTo(before))

	legacy, err := remote.conn.discoverEachGroup()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(legacy.Versions).To(Equal(before.Versions))

	widget := schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}
	_, err = remote.Mapping(ctx, widget)
	g.Expect(err).To(Satisfy(meta.IsNoMatchError))
	crd := &apiextensionsv1.CustomResourceDefinition{}
	g.Expect(yaml.Unmarshal([]byte(localcluster.Chart{}.WithCRD("example.com", "Widget").Files["crds/widgets.yaml"]), crd)).To(Succeed())
	g.Expect(cluster.Client.Create(ctx, crd)).To(Succeed())
	g.Eventually(remote.Mapping).WithArguments(ctx, widget).Should(HaveField("Resource.Resource", "widgets"))
	g.Expect(pool.Local().APIs(ctx)).To(HaveField("Versions", ContainElement("example.com/v1/Widget")))
}

func TestReadyNodes(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	g.Expect(cluster.AddNode(ctx, "down", false)).To(Succeed())
	g.Eventually(newTestPool(g).Local().ReadyNodes).WithArguments(ctx).Should(BeEquivalentTo(2))
}
