package scenarios

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

func TestAppPlatformManifestsApply(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		apply := func(text string) Result {
			path := filepath.Join(s.T.TempDir(), "manifests.yaml")
			s.Must(os.WriteFile(path, []byte(text), 0o600))
			return s.Kubectl("apply", "--validate=strict", "--dry-run=server", "-f", path)
		}
		text, err := os.ReadFile("testdata/app-platform.yaml")
		s.Must(err)
		applied := apply(string(text))
		s.Expect(applied.Stderr).To(BeEmpty())
		s.Expect(strings.Count(applied.Stdout, "created")).To(Equal(strings.Count(string(text), "\nkind: ")))

		const head = "{apiVersion: application.giantswarm.io/v1alpha1, kind: App, metadata: {name: web}, spec: {catalog: c, name: web, namespace: web"
		for rest, refusal := range map[string]string{
			"":                                   "spec.version: Required value",
			", version: 1.0.0, extraconfigs: []": `unknown field "spec.extraconfigs"`,
			", version: 1.10":                    "spec.version in body must be of type string",
			", version: 1.0.0, install: {timeout: 1h}":                                 "spec.install.timeout",
			", version: 1.0.0, extraConfigs: [{name: a, namespace: b, priority: 151}]": "priority",
		} {
			s.Expect(apply("---\n" + head + rest + "}}")).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring(refusal))))
		}

		s.Create(s.App("cluster", Core, Version("")))
		s.AwaitReason("cluster", appv1.ReasonInvalid, "spec.version")
	}, Only(appv1.BackendHelm))
}

func TestValuesMergeInTheAppPlatformsOrder(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		// Each level sets its own key and those of all later levels. Every key must end with its own level's name.
		levels := []string{"catalog", "cluster", "low", "config", "middle", "user", "high", "inline", "catalog-secret", "user-secret"}
		text, want := map[string]string{}, ""
		for i, level := range levels {
			for _, key := range levels[i:] {
				text[level] += key + ": " + level + "\n"
			}
			want += level + ": " + level + "\n"
		}
		ref := func(name string) *appv1.Reference { return &appv1.Reference{Namespace: s.Namespace, Name: name} }
		catalog := s.Catalog("valued", s.Repository.URL)
		catalog.Spec.Config = appv1.ValuesConfig{ConfigMap: ref("catalog"), Secret: ref("catalog-secret")}
		severalKeys := s.ConfigMap("middle", "")
		severalKeys.Data = map[string]string{"README": "not values", "values.yaml": text["middle"]}
		s.Create(catalog, severalKeys,
			s.ConfigMap("catalog", text["catalog"]), s.ConfigMap(s.ClusterName+"-cluster-values", text["cluster"]),
			s.ConfigMap("low", text["low"]), s.ConfigMap("config", text["config"]), s.ConfigMap("high", text["high"]),
			s.ConfigMap("user", "\ufeff"+strings.ReplaceAll(text["user"], "\n", "\r\n")), s.ConfigMap("comments", "# nothing yet\n"),
			s.Secret("catalog-secret", text["catalog-secret"]), s.Secret("user-secret", text["user-secret"]),
			s.App("shop", Core, FromCatalog("valued"), Values(text["inline"]), func(a *appv1.App) {
				a.Spec.Config.ConfigMap = ref("config")
				a.Spec.UserConfig = appv1.ValuesConfig{ConfigMap: ref("user"), Secret: ref("user-secret")}
				a.Spec.ExtraConfigs = []appv1.ExtraConfig{
					{Namespace: s.Namespace, Name: "high", Priority: 101}, {Namespace: s.Namespace, Name: "middle", Priority: 51},
					{Namespace: s.Namespace, Name: "low"}, {Namespace: s.Namespace, Name: "comments"},
				}
			}))
		deployed := s.AwaitReason("shop", appv1.ReasonDeployed)
		s.Expect(s.Helm("get", "values", "shop", "-o", "yaml").Stdout).To(MatchYAML(want))

		mark := s.Mark()
		s.SetValues(s.ConfigMap("user", ""), "# tidied\n"+text["user"])
		s.AwaitApp(s.Get("shop"), And(HaveReason(appv1.ReasonDeployed),
			HaveField("Status.Resolution.Inputs", Not(Equal(deployed.Status.Resolution.Inputs)))))
		s.ExpectHeld(mark)
	})
}

func TestReleaseNames(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		named := func(name string) AppOption { return func(a *appv1.App) { a.Name = name } }
		unlabelled := func(cluster string) AppOption {
			return func(a *appv1.App) {
				delete(a.Labels, appv1.ClusterLabel)
				a.Spec.KubeConfig.Secret = &appv1.Reference{Namespace: s.Namespace, Name: cluster + "-kubeconfig"}
			}
		}
		ofNamespace := s.KubeconfigSecret(s.Management.Kubeconfig)
		ofNamespace.Name = s.Namespace + "-kubeconfig"
		apps := map[string]*appv1.App{
			"prefixed":              s.App("prefixed", Core),
			"suffixed":              s.App("", Core, named("suffixed-"+s.ClusterName)),
			"legacy":                s.App("", Core, named(s.Namespace+"-legacy"), unlabelled(s.Namespace)),
			s.AppName("unlabelled"): s.App("unlabelled", Core, unlabelled(s.ClusterName)),
			s.AppName("local"):      s.App("local", Core, InCluster),
		}
		s.Create(ofNamespace)
		for _, app := range apps {
			s.Create(app)
		}
		for release, app := range apps {
			s.AwaitApp(app, HaveReason(appv1.ReasonDeployed))
			s.Expect(app.Status.ReleaseName).To(Equal(release))
			s.Expect(s.History().Of(release).Records()).NotTo(BeEmpty())
		}

		for cause, app := range map[string]*appv1.App{
			"longer than 53":   s.App(strings.Repeat("x", 54), Core),
			"not a valid name": s.App("-shop", Core),
			"spec.namespace":   s.App("nowhere", Core, func(a *appv1.App) { a.Spec.Namespace = "" }),
		} {
			s.Create(app)
			s.AwaitApp(app, HaveReason(appv1.ReasonInvalid, cause))
			s.Remove(app)
		}
		s.AwaitGone(strings.Repeat("x", 54), "-shop", "nowhere")
	})
}

func TestNamespaceConfigAddsAndNeverRemoves(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.ReleaseNamespace}}
		configured := func(labels map[string]string) AppOption {
			return func(a *appv1.App) {
				a.Spec.NamespaceConfig = appv1.NamespaceConfig{Labels: labels, Annotations: map[string]string{"owner": "shop"}}
			}
		}
		s.Create(s.App("shop", Core, configured(map[string]string{"tier": "one", "first": "yes"})))
		s.AwaitDeployed("shop")
		s.Update(namespace, func() { namespace.Labels["theirs"] = "yes" })

		s.Edit("shop", Version("1.1.0"), configured(map[string]string{"tier": "two"}))
		s.AwaitDeployed("shop")
		s.Must(s.Client.Get(s.Context(), client.ObjectKeyFromObject(namespace), namespace))
		s.Expect(namespace.Labels).To(And(HaveKeyWithValue("tier", "two"), HaveKey("first"), HaveKey("theirs")))
		s.Expect(namespace.Annotations).To(HaveKeyWithValue("owner", "shop"))
	})
}

func TestEachOperationHasItsOwnTimeout(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Hold("installing")
		s.Create(s.App("installing", Core, func(a *appv1.App) { a.Spec.Install.Timeout = "0m1.5s" }),
			s.App("upgrading", Core, func(a *appv1.App) { a.Spec.Upgrade.Timeout = "1500ms" }))
		s.AwaitDeployed("upgrading")
		s.Hold("upgrading")
		s.Edit("upgrading", Version("1.1.0"))

		// The default timeout is longer than these waits.
		s.AwaitReason("installing", appv1.ReasonFailed, "installing")
		s.AwaitReason("upgrading", appv1.ReasonFailed, "upgrading")
	})
}

func TestAppThatDoesNotWaitOpensTheGate(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Hold("agent")
		s.Create(s.App("agent", Core, func(a *appv1.App) { a.Spec.Wait = new(false) }), s.App("shop", Customer))

		s.AwaitDeployed("agent", "shop")
		s.Expect(s.History().Of("agent").Type(localcluster.Ready)).To(BeEmpty())
		s.Expect(s.Running("agent").ResourceVersion).To(BeNumerically("<", s.History().Of("shop").First().ResourceVersion))
	})
}

func TestStatusUsesTheAppPlatformsWords(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		versioned := workloadAt("v3.0.0")
		versioned.AppVersion = "7.7"
		s.Repository.Add(versioned, workloadAt("4.0.0").With("values.schema.json", `{"required": ["size"]}`))
		down := s.NewRepository()
		down.SetFault(localcluster.Down)
		s.Create(s.Catalog("empty", s.NewRepository().URL), s.Catalog("down", down.URL))
		options := map[appv1.ReleaseState]AppOption{
			appv1.ReleaseDeployed:              Version("3.0.0"),
			appv1.ReleaseValuesSchemaViolation: Version("4.0.0"),
			appv1.ReleaseAppVersionNotFound:    Version("5.0.0"),
			appv1.ReleaseAppNotFound:           Chart("other"),
			appv1.ReleaseCatalogEmpty:          FromCatalog("empty"),
			appv1.ReleaseIndexNotFound:         FromCatalog("down"),
			appv1.ReleaseResourceNotFound:      FromCatalog("missing"),
			appv1.ReleaseConfigMapMergeFailed:  UserConfig(s.ConfigMap("missing", "")),
			appv1.ReleaseSecretMergeFailed:     UserConfig(s.Secret("missing", "")),
		}
		for state, option := range options {
			s.Create(s.App(string(state), Core, option))
		}
		for state := range options {
			s.AwaitApp(s.Get(string(state)), HaveField("Status.Release.Status", state))
		}
		s.Expect(s.AwaitReason("deployed", appv1.ReasonDeployed).Status).To(And(
			HaveField("Version", "v3.0.0"), HaveField("AppVersion", "7.7"), HaveField("Release.LastDeployed", Not(BeNil()))))
	}, OwnController())
}

func TestAppSelectorLeavesOtherAppsAlone(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		selected := Label("operator", "strata")
		s.Create(s.App("theirs", Core), s.App("ours", Customer, selected))
		s.AwaitDeployed("ours")
		s.ExpectUntouched(Start, "theirs")
		s.Expect(s.Get("theirs")).To(And(HaveField("Status.Conditions", BeEmpty()), HaveField("Finalizers", BeEmpty())))

		s.Edit("theirs", selected)
		s.AwaitDeployed("theirs")

		mark := s.Mark()
		s.Edit("ours", Label("operator", "other"), Version("2.0.0"))
		s.ExpectHeld(mark)
	}, OwnController("--app-selector=operator=strata"))
}
