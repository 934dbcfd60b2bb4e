package scenarios

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// localApp builds an in-cluster App without a cluster label that installs into its own namespace.
func localApp(s *Scenario, namespace, name, layer string, options ...AppOption) *appv1.App {
	local := func(a *appv1.App) {
		a.Namespace, a.Name, a.Spec.Namespace, a.Spec.CatalogNamespace = namespace, name, namespace, s.Namespace
		delete(a.Labels, appv1.ClusterLabel)
	}
	return s.App(name, layer, append([]AppOption{InCluster, local}, options...)...)
}

// grantNamespace gives a service account all rights within its namespace.
func grantNamespace(s *Scenario, namespace, serviceAccount string) {
	s.Create(&rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: serviceAccount},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: serviceAccount}},
	})
}

func writesIn(s *Scenario, namespace string) localcluster.Events {
	s.Must(s.Management.Recorder.Sync(s.Context(), namespace))
	return s.Management.Recorder.Events(namespace).Writes()
}

func TestTenantInstallsWithItsOwnRights(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		tenant := s.Tenant()
		app := localApp(s, tenant, "shop", Core, func(a *appv1.App) { a.Spec.ServiceAccountName = "deployer" })
		grantNamespace(s, tenant, "default")
		s.Create(app)
		s.AwaitApp(app, HaveReason(appv1.ReasonFailed, "grant", "deployer", "secrets"))
		s.Expect(writesIn(s, tenant)).To(BeEmpty())

		grantNamespace(s, tenant, "deployer")
		s.AwaitApp(app, HaveReason(appv1.ReasonDeployed))
		s.Remove(app)
		s.Eventually(func() localcluster.Events { return writesIn(s, tenant).Workloads().Type(localcluster.Deleted) }).ShouldNot(BeEmpty())
	})
}

func TestTenantCannotBorrowTheControllersRights(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		tenant := s.Tenant()
		grantNamespace(s, tenant, "default")
		s.Create(s.Secret("theirs", "password: platform-password"))
		role := fmt.Sprintf("apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: %s\n", tenant)
		chart := func(name string) localcluster.Chart { return localcluster.Chart{Name: name, Version: "1.0.0"} }
		s.Repository.Add(
			chart("role").With("templates/role.yaml", role),
			chart("hook").With("templates/role.yaml", role+"  annotations: {helm.sh/hook: pre-install}\n"),
			chart("crd").WithCRD(tenant+".example", "Widget"),
			chart("lookup").With("templates/copy.yaml", fmt.Sprintf(
				"apiVersion: v1\nkind: Secret\nmetadata: {name: copy}\ndata: {{ toJson (lookup \"v1\" \"Secret\" %q \"theirs\").data }}", s.Namespace)),
		)
		refused := map[*appv1.App]string{
			localApp(s, tenant, "role", Core, Chart("role")):                                           "clusterroles",
			localApp(s, tenant, "hook", Core, Chart("hook")):                                           "clusterroles",
			localApp(s, tenant, "crd", Core, Chart("crd")):                                             "customresourcedefinitions",
			localApp(s, tenant, "lookup", Core, Chart("lookup")):                                       "secrets",
			localApp(s, tenant, "abroad", Core, func(a *appv1.App) { a.Spec.Namespace = s.Namespace }): "secrets",
			localApp(s, tenant, "labels", Core, func(a *appv1.App) {
				a.Spec.NamespaceConfig.Labels = map[string]string{"pod-security.kubernetes.io/enforce": "privileged"}
				a.Spec.Namespace = s.ReleaseNamespace
			}): "forbidden",
		}
		for app := range refused {
			s.Create(app)
		}
		for app, cause := range refused {
			s.AwaitApp(app, HaveReason(appv1.ReasonFailed, "system:serviceaccount:"+tenant+":default", cause))
		}

		s.Expect(s.Client.Get(s.Context(), client.ObjectKey{Name: tenant}, &rbacv1.ClusterRole{})).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
		s.Expect(s.Kubectl("get", "--ignore-not-found", "-n", tenant,
			"crd/widgets."+tenant+".example", "secret/copy", "namespace/"+s.ReleaseNamespace)).To(Equal(Result{}))
		s.Expect(writesIn(s, s.Namespace)).To(BeEmpty())
	}, OwnController())
}

func TestTenantCannotReferToOtherNamespaces(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		tenant, other := s.Tenant(), s.TenantNamespace+"-other"
		s.Must(s.Management.CreateNamespace(s.Context(), other))
		grantNamespace(s, tenant, "default")
		theirs := s.Secret("theirs", "marker: platform-password")
		others, own := s.Catalog("others", s.Repository.URL), s.Catalog("own", s.Repository.URL)
		others.Namespace, own.Namespace = other, tenant
		own.Spec.Config.Secret = &appv1.Reference{Namespace: s.Namespace, Name: "theirs"}
		s.Create(theirs, others, own)
		from := func(catalog *appv1.Catalog) AppOption {
			return func(a *appv1.App) { a.Spec.Catalog, a.Spec.CatalogNamespace = catalog.Name, catalog.Namespace }
		}
		refused := map[*appv1.App]string{
			localApp(s, tenant, "values", Core, UserConfig(theirs)): s.Namespace + "/theirs",
			localApp(s, tenant, "catalog", Core, from(others)):      other,
			localApp(s, tenant, "through", Core, from(own)):         s.Namespace + "/theirs",
			localApp(s, tenant, "kubeconfig", Core, func(a *appv1.App) {
				a.Spec.KubeConfig = appv1.KubeConfig{Secret: &appv1.Reference{Namespace: s.Namespace, Name: s.ClusterName + "-kubeconfig"}}
			}): "-kubeconfig",
		}
		for app := range refused {
			s.Create(app)
		}
		for app, cause := range refused {
			s.AwaitApp(app, HaveReason(appv1.ReasonInvalid, cause))
		}
		s.Expect(s.Kubectl("get", "secrets", "-n", tenant, "-o", "name").Stdout).To(BeEmpty())

		// Nor do its Apps hold the cluster that they name, in their spec or in a status that the tenant wrote.
		forged := localApp(s, tenant, "forged", Core, Version("9.9.9"))
		s.Create(forged)
		s.AwaitApp(forged, HaveReason(appv1.ReasonInvalid))
		s.Must(s.Client.Status().Patch(s.Context(), forged, client.RawPatch(types.MergePatchType, fmt.Appendf(nil,
			`{"status": {"admittedRevision": "0", "cluster": %q, "clusterNamespace": %q, "kubeConfigSecret": "%[1]s-kubeconfig"}}`,
			s.ClusterName, s.Namespace))))
		s.StandardLayers()
		s.Create(s.App("shop", Customer))
		s.AwaitDeployed("shop")
		s.AwaitUp()
	})
}

func TestTenantGetsNoCopyOfACatalogsCredentials(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		tenant := s.Tenant()
		grantNamespace(s, tenant, "default")
		s.Create(privateCatalog(s, "private", s.Repository.URL, map[string]string{"username": "ann", "password": "platform-password"}))
		app := localApp(s, tenant, "shop", Core, FromCatalog("private"))
		s.Create(app)
		s.AwaitApp(app, HaveReason(appv1.ReasonDeployed))
		s.Expect(s.Kubectl("get", "secrets", "-n", tenant, "-o", "yaml").Stdout).
			NotTo(ContainSubstring(base64.StdEncoding.EncodeToString([]byte("platform-password"))))
	})
}

func TestKubeconfigCannotRunAProgramOrReadAFile(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		tenant, trace := s.Tenant(), filepath.Join(s.T.TempDir(), "trace")
		for cause, user := range map[string]*clientcmdapi.AuthInfo{
			"exec": {Exec: &clientcmdapi.ExecConfig{
				APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: "Never", Command: "touch", Args: []string{trace},
			}},
			"auth-provider": {AuthProvider: &clientcmdapi.AuthProviderConfig{Name: "oidc"}},
			"tokenFile":     {TokenFile: trace},
		} {
			file, err := clientcmd.Load(s.Management.Kubeconfig)
			s.Must(err)
			file.AuthInfos[file.Contexts[file.CurrentContext].AuthInfo] = user
			text, err := clientcmd.Write(*file)
			s.Must(err)
			secret := s.KubeconfigSecret(text)
			secret.Namespace, secret.Name = tenant, strings.ToLower(cause)
			app := localApp(s, tenant, secret.Name, Core, func(a *appv1.App) {
				a.Spec.KubeConfig = appv1.KubeConfig{Secret: &appv1.Reference{Namespace: tenant, Name: secret.Name}}
			})
			s.Create(secret, app)
			s.AwaitApp(app, HaveReason(appv1.ReasonInvalid, cause))
		}
		s.Expect(os.Stat(trace)).Error().To(MatchError(os.ErrNotExist))
		s.Expect(writesIn(s, tenant)).To(BeEmpty())
	})
}

func TestOnlyTrustedSchemasMayReferOutside(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		var fetches atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fetches.Add(1)
			_, _ = w.Write([]byte("{}"))
		}))
		s.T.Cleanup(server.Close)
		s.Repository.Add(workloadAt("3.0.0").With("values.schema.json", fmt.Sprintf(`{"$ref": %q}`, server.URL)))
		grantNamespace(s, s.Tenant(), "default")
		app := localApp(s, s.TenantNamespace, "shop", Core, Version("3.0.0"))
		s.Create(app)
		s.AwaitApp(app, HaveReason(appv1.ReasonInvalid, "$ref", server.URL))
		s.Expect(fetches.Load()).To(BeZero())

		s.Create(s.App("shop", Core, Version("3.0.0")))
		s.AwaitDeployed("shop")
	})
}

func TestTenantsHoldNobodyElse(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		tenant, neighbour := s.Tenant(), s.TenantNamespace+"-neighbour"
		s.Must(s.Management.CreateNamespace(s.Context(), neighbour))
		s.CrashController(func() { s.Controller.SetFlags("--watch-namespaces=" + strings.Join([]string{tenant, neighbour}, ",")) })
		grantNamespace(s, tenant, "default")
		grantNamespace(s, neighbour, "default")
		early, late := localLayers(s)

		s.Management.Simulator.Hold(s.Namespace, "cni")
		broken, own := localApp(s, tenant, "broken", early, Version("9.9.9")), localApp(s, tenant, "shop", late)
		platform, neighbours := localApp(s, s.Namespace, "metrics", late), localApp(s, neighbour, "shop", late)
		// This one claims the release of the neighbour's App, and is the older of the two.
		squatter := localApp(s, tenant, "blog", late, func(a *appv1.App) { a.Spec.Namespace = neighbour })
		blog := localApp(s, neighbour, "blog", late)
		s.Create(localApp(s, s.Namespace, "cni", early), broken, squatter, own, platform, neighbours, blog)

		s.AwaitApp(neighbours, HaveReason(appv1.ReasonWaitingForLayer, "cni"))
		s.Pass(Quiet)
		s.Expect(writesIn(s, neighbour)).To(BeEmpty())

		s.Management.Simulator.Recover(s.Namespace, "cni")
		for _, app := range []*appv1.App{platform, neighbours, blog} {
			s.AwaitApp(app, HaveReason(appv1.ReasonDeployed))
		}
		s.AwaitApp(own, HaveReason(appv1.ReasonWaitingForLayer, "broken"))
		s.Expect(writesIn(s, tenant)).To(BeEmpty())
	}, OwnController())
}

func TestSecretValuesStayOutOfMessages(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		const password = "Correct_Horse_Battery"
		s.Repository.Add(
			workloadAt("3.0.0").With("templates/named.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Values.password }}}"),
			workloadAt("4.0.0").With("values.schema.json", `{"properties": {"password": {"pattern": "^[0-9]+$"}}}`),
			workloadAt("5.0.0").With("values.yaml", "password: {expected: map}"),
		)
		secret, failing := s.Secret("secret", "password: "+password), s.Secret("failing", "fail: "+password)
		malformed := s.Secret("malformed", "password: *"+password)
		s.Create(secret, failing, malformed, s.App("template", Core, UserConfig(failing)), s.App("yaml", Core, UserConfig(malformed)),
			s.App("server", Core, Version("3.0.0"), UserConfig(secret)), s.App("schema", Core, Version("4.0.0"), UserConfig(secret)),
			s.App("warning", Core, Version("5.0.0"), UserConfig(secret)))

		s.AwaitReason("yaml", appv1.ReasonInvalid, "malformed", "alias")
		for _, name := range []string{"template", "server", "schema"} {
			s.AwaitReason(name, appv1.ReasonFailed, "[redacted]")
			s.AwaitEvent(name, "Warning")
		}
		s.AwaitDeployed("warning")
		// The release's own record of the failure is read again after a restart, and after the Secret has changed.
		s.CrashController(func() { s.SetValues(secret, "password: Another_Password") })
		s.AwaitWorkload(Start, "warning", localcluster.Ready)
		s.Eventually(func() int { return helmRevisions(s, "warning") }).Should(Equal(2))

		visible := s.Kubectl("get", "apps,events,clusterlayers", "-o", "yaml").Stdout
		s.Expect(visible).To(ContainSubstring("[redacted]"))
		s.Expect(visible + s.Controller.Log()).NotTo(Or(ContainSubstring(password), ContainSubstring("Another_Password")))
	}, OwnController("--log-level=debug"), Only(appv1.BackendHelm))
}
