package install

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/integration/internal/fluxcd"
	"strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

const (
	appsResource     = "apps.application.giantswarm.io"
	appSetsResource  = "appsets.apppriority.application.giantswarm.io"
	policiesResource = "apppriorities.apppriority.application.giantswarm.io"
	layersResource   = "clusterlayers.apppriority.application.giantswarm.io"
)

func account(name string) string { return "system:serviceaccount:" + home + ":" + name }

// expectRights asks the API server. A request reads "VERB RESOURCE[.GROUP][/SUBRESOURCE] [NAMESPACE [NAME]]".
func (s *site) expectRights(user string, rights map[string]bool) {
	s.t.Helper()
	for request, want := range rights {
		words := append(strings.Fields(request), "", "")
		attributes := &authorizationv1.ResourceAttributes{Verb: words[0], Namespace: words[2], Name: words[3]}
		attributes.Resource, attributes.Subresource, _ = strings.Cut(words[1], "/")
		attributes.Resource, attributes.Group, _ = strings.Cut(attributes.Resource, ".")
		// The authorizer learns of new bindings through a watch.
		s.Eventually(func() bool {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: attributes}}
			s.create(review)
			return review.Status.Allowed
		}).Should(Equal(want), "may %s %s?", user, request)
	}
}

// splitRights checks the service accounts of a split install with the shard "a".
func (s *site) splitRights() {
	s.expectRights(account("strata-scheduler"), map[string]bool{
		"update " + appsResource + "/status any":                          true,
		"update leases.coordination.k8s.io " + home + " strata-scheduler": true,
		"update leases.coordination.k8s.io " + home + " strata-deployer":  false,
		"update " + policiesResource + "/status":                          true,
		"get secrets any":                                                 false,
		"create secrets any":                                              false,
		"patch " + appsResource + " any":                                  false,
		"update " + policiesResource:                                      false,
		"create deployments.apps any":                                     false,
		"impersonate serviceaccounts any":                                 false,
	})
	s.expectRights(account("strata-dashboard"), map[string]bool{
		"list " + appsResource + " " + home: false, "list " + layersResource: false, "list " + policiesResource: false, "list secrets " + home: false,
	})
}

// peoplesRights binds the roles for people, the customer's as config/samples does.
func (s *site) peoplesRights() {
	ctx := s.t.Context()
	s.kubectl("apply", "-f", inRepository(s.t, "config/samples/tenant.yaml"))
	s.kubectl("apply", "--dry-run=server", "--validate=strict", "-f", inRepository(s.t, "config/samples"))
	s.kubectl("create", "clusterrolebinding", "viewer", "--clusterrole=strata-viewer", "--user=viewer")
	s.kubectl("create", "clusterrolebinding", "platform", "--clusterrole=strata-platform", "--user=platform")
	s.expectRights("viewer", map[string]bool{
		"list " + appsResource: true, "watch " + layersResource: true, "list " + policiesResource: true,
		"patch " + appsResource + " team-a": false, "patch " + policiesResource: false, "patch " + appSetsResource: false, "list secrets team-a": false,
	})
	s.expectRights("platform", map[string]bool{
		"patch " + policiesResource: true, "patch " + appSetsResource: true, "create " + appsResource + " team-a": true, "patch " + layersResource + " team-a": true,
		"update " + appsResource + "/status team-a": false,
	})

	config, err := s.UserConfig("customer", "team-a")
	s.must(err)
	customer, err := client.New(config, client.Options{Scheme: localcluster.NewScheme()})
	s.must(err)
	app := func(namespace string) *appv1.App {
		return &appv1.App{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "shop"},
			Spec:       appv1.AppSpec{Catalog: "shop", Name: "shop", Version: "1.0.0", Namespace: "team-a"},
		}
	}
	core := &priorityv1.AppPriority{ObjectMeta: metav1.ObjectMeta{Name: "core"}}
	s.must(customer.Create(ctx, app("team-a"), client.DryRunAll))
	s.must(customer.Get(ctx, client.ObjectKeyFromObject(core), core))
	patch := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"labels": {"edited": "true"}}}`))
	for what, err := range map[string]error{
		"create a policy":           customer.Create(ctx, &priorityv1.AppPriority{ObjectMeta: metav1.ObjectMeta{Name: "first"}}),
		"patch a policy":            customer.Patch(ctx, core, patch),
		"update a policy":           customer.Update(ctx, core),
		"delete a policy":           customer.Delete(ctx, core),
		"read AppSets":              customer.List(ctx, &priorityv1.AppSetList{}),
		"create a trusted App":      customer.Create(ctx, app(home)),
		"write an App's status":     customer.Status().Patch(ctx, app("team-a"), patch),
		"resume or pause a cluster": customer.Patch(ctx, &priorityv1.ClusterLayers{ObjectMeta: app("team-a").ObjectMeta}, patch),
	} {
		s.Expect(err).To(MatchError(apierrors.IsForbidden, "IsForbidden"), what)
	}
}

// customerAsksWhy shows that the sample tenant's rights are enough for the command line.
func (s *site) customerAsksWhy() {
	s.kubectl("apply", "-f", inRepository(s.t, "config/samples/tenant.yaml"))
	app := &appv1.App{ObjectMeta: metav1.ObjectMeta{Namespace: "team-a", Name: "blog"}, Spec: appv1.AppSpec{
		Catalog: "absent", Name: "blog", Version: "1.0.0", Namespace: "team-a", KubeConfig: appv1.KubeConfig{InCluster: true},
	}}
	s.create(app)
	s.awaitApp(app, appv1.ReasonInvalid)
	s.Expect(mustExecute(s.t, command{
		program: s.binary, args: []string{"why", "blog", "--namespace", "team-a"}, kubeconfig: s.kubeconfig(s.UserConfig("customer", "team-a")),
	})).To(ContainSubstring("absent"))
}

// restrictedPods has Pod Security admission judge each Deployment's pod.
func (s *site) restrictedPods() {
	s.kubectl("label", "--overwrite", "namespace", home, "pod-security.kubernetes.io/enforce=restricted")
	s.Expect(s.deployments()).NotTo(BeEmpty())
	for _, deployment := range s.deployments() {
		admit := func(change func(*corev1.PodSpec)) error {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: deployment.Name}, Spec: *deployment.Spec.Template.Spec.DeepCopy()}
			change(&pod.Spec)
			return s.Client.Create(s.t.Context(), pod, client.DryRunAll)
		}
		// This shows that the level is in force.
		s.Eventually(admit).WithArguments(func(pod *corev1.PodSpec) { pod.SecurityContext = nil }).Should(MatchError(ContainSubstring("violates PodSecurity")))
		s.Expect(admit(func(*corev1.PodSpec) {})).To(Succeed())

		// OpenShift refuses IDs that it did not assign.
		pod := deployment.Spec.Template.Spec
		container := pod.Containers[0].SecurityContext
		s.Expect([]*int64{pod.SecurityContext.RunAsUser, pod.SecurityContext.RunAsGroup, pod.SecurityContext.FSGroup,
			container.RunAsUser, container.RunAsGroup}).To(HaveEach(BeNil()))
		s.Expect(container.ReadOnlyRootFilesystem).To(HaveValue(BeTrue()))
	}
}

func TestWatchNamespaces(t *testing.T) {
	t.Parallel()
	s := newSite(t, localcluster.Options{})
	for _, namespace := range []string{"team-a", "team-b", "shop"} {
		s.must(s.CreateNamespace(t.Context(), namespace))
	}
	// The tenant's service account may install into one namespace. Roles are not aggregated here, so not "admin".
	s.kubectl("create", "rolebinding", "install", "--namespace=shop", "--clusterrole=cluster-admin", "--serviceaccount=team-a:default")
	s.install("watchNamespaces: [team-a]\nsplit: true" + everyRight)
	for _, name := range []string{"strata-scheduler", "strata-deployer"} {
		s.expectRights(account(name), map[string]bool{
			"list secrets team-a": true, "list secrets team-b": false, "list secrets": false, "list " + appsResource + " team-b": false,
			"impersonate serviceaccounts team-b": false, "create deployments.apps team-a": false, "create namespaces": false,
		})
	}
	running := s.run()

	unseen := s.newRollout("unseen", "team-b", "shop")
	unseen.start()
	s.newRollout("seen", "team-a", "shop").lifecycle()
	s.Expect(unseen.since()).To(BeEmpty())
	s.appSetLifecycle()
	s.expectNoRefusals(running)
}

// appSetLifecycle has the scheduler use each right that an AppSet calls for. Its App needs no chart for that.
func (s *site) appSetLifecycle() {
	for _, namespace := range []string{"team-a", "team-b"} {
		s.kubectl("create", "secret", "generic", "edge-kubeconfig", "--namespace", namespace)
	}
	set := &priorityv1.AppSet{ObjectMeta: metav1.ObjectMeta{Name: "base"}, Spec: priorityv1.AppSetSpec{
		Namespaces: []string{"team-*"}, Prune: true, Apps: []priorityv1.AppSetEntry{{Name: "cni"}},
	}}
	set.Spec.Apps[0].Spec.Raw = []byte(`{"catalog": "absent", "name": "cni", "namespace": "kube-system", "version": "1.0.0"}`)
	s.create(set)
	timeout := "--timeout=" + harness.Patience.String()
	s.kubectl("wait", "--for=condition=Ready", "appset/base", timeout)
	written := []string{"get", appsResource, "--all-namespaces", "--selector", priorityv1.AppSetLabel, "--output", "jsonpath={.items[*].metadata.namespace}"}
	s.Expect(s.kubectl(written...)).To(Equal("team-a"))
	s.kubectl("delete", "appset/base", timeout)
	s.Eventually(func() string { return s.kubectl(written...) }).Should(BeEmpty())
}

func TestFluxOnly(t *testing.T) {
	t.Parallel()
	s := newSite(t, localcluster.Options{AdmissionPolicies: true})
	stop, err := fluxcd.Install(s.Cluster)
	s.must(err)
	t.Cleanup(stop)
	s.install("backend: flux\nsplit: true" + everyRight)
	s.expectRights(account("strata-deployer"), map[string]bool{
		"get " + layersResource + " any":                       true,
		"update " + appsResource + "/status any":               true,
		"create helmreleases.helm.toolkit.fluxcd.io any":       true,
		"create deployments.apps any":                          false,
		"create pods any":                                      false,
		"create clusterrolebindings.rbac.authorization.k8s.io": false,
		"impersonate users":                                    false,
		"update " + policiesResource:                           false,
	})
	running := s.run()

	s.newRollout("flux", home, "flux").lifecycle(func(app *appv1.App) {
		app.Spec.NamespaceConfig.Labels = map[string]string{"team": "shop"}
	})
	s.Expect(s.kubectl("get", "namespace", "flux", "--output", "jsonpath={.metadata.labels.team}")).To(Equal("shop"))
	s.expectNoRefusals(running)
	t.Run("plain HelmReleases are ordered, and then not", func(t *testing.T) { s.in(t).useWithFlux(running) })
}
