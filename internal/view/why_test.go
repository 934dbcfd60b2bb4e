package view_test

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/view"
	. "strata.dev/strata/internal/view/viewtest"
)

const (
	overrideInstall = "strata override shop -n org --revision rev-1.0.0"
	overrideUpgrade = "strata override shop -n org --revision rev-2.0.0"
	checkController = "kubectl get pods,leases -n strata"
	editCNI         = "kubectl edit app cni -n org"
	editShop        = "kubectl edit app shop -n org"
	redeployCNI     = "strata redeploy cni -n org"
	redeployShop    = "strata redeploy shop -n org"
)

// whyCase starts from the Apps cni, in core, and shop, in customer, and asks about shop.
type whyCase struct {
	name    string
	arrange func(w *World)
	chain   string
	// customer is the chain for a reader of one namespace, where that differs.
	customer string
	fixes    []string
	// customerFixes are that reader's, where they differ although the chain does not.
	customerFixes []string
	// left is the root's countdown.
	left time.Duration
}

func upgrade(w *World, names ...string) {
	w.RollOut()
	for _, name := range names {
		w.Ask(name, "2.0.0")
	}
}

var kubeConfig = appv1.ObjectReference{Kind: "Secret", Namespace: "org", Name: "prod-kubeconfig"}

func obstruct(reason appv1.Reason, message string) func(*World) {
	return withObstacle(appv1.Problem{Reason: reason, Message: message})
}

func withObstacle(p appv1.Problem) func(*World) {
	return func(w *World) { w.App("cni").Status.Delivery.Obstacle = &p; w.Settle() }
}

func withProblem(p appv1.Problem) func(*World) {
	return func(w *World) {
		w.Break("cni", p.Reason, p.Message)
		w.App("cni").Status.Resolution.Problem = &p
		w.Settle()
	}
}

var layerCases = []whyCase{{
	name: "deployed", arrange: (*World).RollOut, chain: "shop",
}, {
	name: "settling", arrange: (*World).Schedule, chain: "shop:Layer > layer core > cni:Settle", fixes: []string{overrideInstall}, left: 2 * time.Second,
}, {
	name: "an earlier layer deploys", arrange: (*World).Settle, chain: "shop:Layer > layer core > cni:Delivery", fixes: []string{overrideInstall},
}, {
	name:    "the failed App is chosen over the busy one",
	arrange: func(w *World) { w.Add("agent", "core"); w.Settle(); w.Fail("cni", "boom") },
	chain:   "shop:Layer > layer core [agent (Deploying)] > cni:Delivery", fixes: []string{editCNI, overrideInstall},
}, {
	name:    "a failed upgrade can be taken back",
	arrange: func(w *World) { upgrade(w, "cni", "shop"); w.Settle(); w.Fail("cni", "boom") },
	chain:   "shop:Layer > layer core > cni:Delivery",
	fixes:   []string{editCNI, `kubectl patch app cni -n org --type=merge -p '{"spec":{"version":"1.0.0"}}'`, overrideUpgrade},
}, {
	name:    "no override is offered that the policy forbids",
	arrange: func(w *World) { w.Policy("core").AllowOverride = new(false); w.Settle() },
	chain:   "shop:Layer > layer core > cni:Delivery", customerFixes: []string{overrideInstall},
}, {
	name: "an install that never ends", arrange: func(w *World) { w.Settle(); w.Pass(time.Hour) },
	chain: "shop:Layer > layer core > cni:Delivery", fixes: []string{editCNI, overrideInstall},
}, {
	name:    "stabilising",
	arrange: func(w *World) { w.Policy("core").StabilisationDelay = "30s"; w.RollOut(); w.Pass(10 * time.Second) },
	chain:   "shop:Layer > layer core", fixes: []string{overrideInstall}, left: 20 * time.Second,
}, {
	name: "unhealthy",
	arrange: func(w *World) {
		w.Policy("core").StabilisationDelay = "30s"
		w.RollOut()
		w.App("cni").Status.Delivery.Unhealthy = "DaemonSet cni is not ready"
		w.Schedule()
	},
	chain: "shop:Layer > layer core > cni:Unhealthy", fixes: []string{describeCNI, redeployCNI, editCNI, overrideInstall},
}, {
	name:    "not resolved",
	arrange: func(w *World) { w.App("cni").Generation++; w.Settle() },
	chain:   "shop:Layer > layer core > cni:Stale", fixes: []string{checkController, overrideInstall},
}, {
	name: "a repository is down", arrange: withProblem(appv1.Problem{
		Reason: appv1.ReasonFailed, Message: "connection refused", Object: appv1.ObjectReference{Kind: "Catalog", Namespace: "default", Name: "core"},
	}),
	chain: "shop:Layer > layer core > cni:Problem", fixes: []string{"kubectl edit catalog core -n default", overrideInstall},
}, {
	name: "no kubeconfig", arrange: withObstacle(appv1.Problem{Reason: appv1.ReasonWaitingForCluster, Object: kubeConfig, Missing: appv1.ContentKubeConfig}),
	chain: "shop:Layer > layer core > cni:Obstacle",
	fixes: []string{"kubectl create secret generic prod-kubeconfig -n org --from-file=value=KUBECONFIG", overrideInstall},
}, {
	name: "unreachable", arrange: obstruct(appv1.ReasonWaitingForCluster, "cluster prod: timeout"),
	chain: "shop:Layer > layer core > cni:Obstacle", fixes: []string{"kubectl edit secret prod-kubeconfig -n org", overrideInstall},
}, {
	name: "no Flux", arrange: obstruct(appv1.ReasonWaitingForDependency, "flux is unavailable"),
	chain: "shop:Layer > layer core > cni:Obstacle",
	fixes: []string{`kubectl patch app cni -n org --type=merge -p '{"spec":{"backend":"helm"}}'`, overrideInstall},
}, {
	name:    "an expected App is missing",
	arrange: func(w *World) { w.Policy("core").Expect.Apps = []string{"dns"}; w.RollOut() },
	chain:   "shop:Layer > layer core > dns", customer: "shop:Layer > layer core > outstanding",
	fixes: []string{"kubectl edit apppriority core", overrideInstall},
}, {
	name: "an expected HelmRelease is not ready",
	arrange: func(w *World) {
		w.Policy("core").Expect.HelmReleases = []string{"cilium"}
		w.HelmReleases = []*helmv2.HelmRelease{{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: "prod-cilium"}}}
		w.RollOut()
	},
	chain: "shop:Layer > layer core > HelmRelease prod-cilium", customer: "shop:Layer > layer core > outstanding",
	fixes: []string{"kubectl describe helmrelease prod-cilium -n org", overrideInstall},
}, {
	name: "a tenant behind the platform",
	arrange: func(w *World) {
		for _, app := range w.Apps {
			app.Labels, app.Spec.KubeConfig.InCluster = nil, true
		}
		w.App("cni").Namespace = "strata"
		w.Settle()
	},
	chain: "shop:Layer > layer core > cni:Delivery", customer: "shop:Layer", fixes: []string{overrideInstall},
}}

var heldCases = []whyCase{{
	name:    "approval",
	arrange: func(w *World) { w.App("shop").Spec.AutoUpgrade = new(false); upgrade(w, "shop"); w.Settle() },
	chain:   "shop:Approval", fixes: []string{"strata approve shop -n org --revision rev-2.0.0"},
}, {
	name:    "a paused App",
	arrange: func(w *World) { w.App("cni").Annotations[appv1.AppOperatorPausedAnnotation] = "true"; w.Settle() },
	chain:   "shop:Layer > layer core > cni:PausedApp",
	fixes:   []string{"kubectl annotate app cni -n org app-operator.giantswarm.io/paused-", overrideInstall},
}, {
	name: "a cordon",
	arrange: func(w *World) {
		w.App("shop").Annotations[appv1.AppOperatorCordonUntilAnnotation] = w.Now.Add(time.Hour).Format(time.RFC3339)
		w.Schedule()
	},
	chain: "shop:PausedApp", fixes: []string{"kubectl annotate app shop -n org app-operator.giantswarm.io/cordon-until-"}, left: time.Hour,
}, {
	name: "a paused cluster",
	arrange: func(w *World) {
		w.Schedule()
		w.Layers[Key(Cluster)].Annotations = map[string]string{appv1.PausedAnnotation: "true"}
		w.Settle()
	},
	chain: "shop:PausedCluster", fixes: []string{"strata resume prod -n org"},
}, {
	name:    "a paused policy",
	arrange: func(w *World) { w.Policy("customer").Paused = true; w.Settle() },
	chain:   "shop:PausedPolicy", fixes: []string{`kubectl patch apppriority customer --type=merge -p '{"spec":{"paused":false}}'`},
}, {
	name: "a paused policy that does not name its layer, under --adopt-only",
	arrange: func(w *World) {
		w.Policies = append(w.Policies, &priorityv1.AppPriority{
			ObjectMeta: metav1.ObjectMeta{Name: "freeze"}, Spec: priorityv1.AppPrioritySpec{Priority: 1000, Paused: true},
		})
		resolution := &w.App("shop").Status.Resolution
		resolution.AdoptOnly, resolution.Differences = true, []string{"replicas"}
		w.Settle()
	},
	chain: "shop:PausedPolicy", fixes: []string{`kubectl patch apppriority freeze --type=merge -p '{"spec":{"paused":false}}'`},
}, {
	name:    "adopt only",
	arrange: func(w *World) { w.App("shop").Status.Resolution.AdoptOnly = true; w.Settle() },
	chain:   "shop:AdoptOnly", fixes: []string{"kubectl edit deployments -n strata -l app.kubernetes.io/name=strata"},
}, {
	name: "a batch",
	arrange: func(w *World) {
		w.Policy("customer").Strategy = priorityv1.Strategy{Type: priorityv1.InBatches, BatchSize: new(intstr.FromInt32(1))}
		w.Add("blog", "customer")
		upgrade(w, "blog", "shop")
		w.Settle()
	},
	chain: "shop:Batch > blog:Delivery", fixes: []string{overrideUpgrade},
}, {
	name: "another cluster's turn",
	arrange: func(w *World) {
		w.Policy("customer").Strategy.Clusters = new(intstr.FromInt32(1))
		w.AddOn("dev", "dev-shop", "customer")
		upgrade(w, "dev-shop", "shop")
		w.Settle()
		w.Fail("dev-shop", "boom")
	},
	chain: "shop:Turn > cluster dev > layer customer > dev-shop:Delivery", customer: "shop:Turn",
	fixes: []string{
		"kubectl edit app dev-shop -n org", `kubectl patch app dev-shop -n org --type=merge -p '{"spec":{"version":"1.0.0"}}'`,
		"strata pause dev -n org", overrideUpgrade,
	},
}, {
	name: "a missing dependency",
	arrange: func(w *World) {
		w.App("shop").Spec.Dependencies.RequiresDeployed = []appv1.Dependency{"db"}
		w.RollOut()
	},
	chain: "shop:Dependency > db", customer: "shop:Dependency", fixes: []string{editShop, overrideInstall},
}, {
	name: "a dependency at the wrong version",
	arrange: func(w *World) {
		w.App("shop").Spec.Dependencies.RequiresDeployed = []appv1.Dependency{"cni@>=2"}
		w.RollOut()
	},
	chain: "shop:Dependency > cni", fixes: []string{editCNI, overrideInstall},
}, {
	name: "a dependency whose name ends another's",
	arrange: func(w *World) {
		w.Add("aws-cni", "core")
		w.App("shop").Spec.Dependencies.RequiresDeployed = []appv1.Dependency{"aws-cni@>=3", "cni@>=2"}
		w.RollOut()
	},
	chain: "shop:Dependency [cni (version 1.0.0 is not in >=2)] > aws-cni", fixes: []string{"kubectl edit app aws-cni -n org", overrideInstall},
}, {
	name: "a dependency that cannot be read",
	arrange: func(w *World) {
		w.App("shop").Spec.Dependencies.RequiresDeployed = []appv1.Dependency{"cni@what"}
		w.RollOut()
	},
	chain: "shop:BadDependency", fixes: []string{editShop},
}, {
	name:    "a conflict",
	arrange: func(w *World) { w.App("shop").Spec.Dependencies.ConflictsWith = []appv1.Dependency{"cni"}; w.RollOut() },
	chain:   "shop:Conflict", fixes: []string{"kubectl delete app shop -n org", "kubectl delete app cni -n org"},
}, {
	name:    "a claimed release",
	arrange: func(w *World) { w.Add("prod-shop", "customer"); w.RollOut() },
	chain:   "shop:Claim", fixes: []string{"kubectl delete app shop -n org", "kubectl delete app prod-shop -n org"},
}, {
	name: "an uninstall that fails, ahead of this one",
	arrange: func(w *World) {
		w.Add("extra", "no layer")
		w.RollOut()
		w.Delete("extra", "shop")
		w.Settle()
		w.Fail("extra", "boom")
	},
	chain: "shop:Teardown > extra:Delivery",
	fixes: []string{`kubectl patch app extra -n org --type=merge -p '{"spec":{"deletionPolicy":"Orphan"}}'`},
}, {
	name: "someone else's finalizer",
	arrange: func(w *World) {
		w.RollOut()
		w.Delete("shop")
		w.App("shop").Finalizers = []string{"other"}
		w.Settle()
	},
	chain: "shop:Delivery", fixes: []string{"kubectl get app shop -n org -o 'jsonpath={.metadata.finalizers}'"},
}}

func twoApps() *World {
	w := New()
	w.Add("cni", "core")
	w.Add("shop", "customer")
	return w
}

func chainOf(e view.Explanation) string {
	steps := make([]string, len(e.Chain))
	for i, step := range e.Chain {
		if steps[i] = step.Subject(); step.Cause != "" {
			steps[i] += ":" + string(step.Cause)
		}
		if len(step.Others) > 0 {
			steps[i] += " [" + strings.Join(step.Others, ", ") + "]"
		}
	}
	return strings.Join(steps, " > ")
}

func commandsOf(fixes []view.Fix) (commands []string) {
	for _, fix := range fixes {
		commands = append(commands, fix.Command)
	}
	return commands
}

func why(g Gomega, m *view.Model, name string) view.Explanation {
	e, err := m.Why(Key(name))
	g.Expect(err).NotTo(HaveOccurred())
	return e
}

func TestWhy(t *testing.T) {
	for _, tc := range slices.Concat(layerCases, heldCases, healthCases, podCases, changeCases) {
		t.Run(tc.name, func(t *testing.T) {
			g, w := NewWithT(t), twoApps()
			tc.arrange(w)

			e := why(g, w.Model(), "shop")
			g.Expect(e.Limit).To(BeEmpty())
			g.Expect(chainOf(e)).To(Equal(tc.chain))
			g.Expect(commandsOf(e.Fixes)).To(Equal(tc.fixes))
			g.Expect(max(e.Chain[len(e.Chain)-1].Until.Sub(w.Now), 0)).To(Equal(tc.left))

			e = why(g, w.CustomerModel(), "shop")
			g.Expect(e.Limit).To(Equal("you may read only the namespace org"))
			g.Expect(chainOf(e)).To(Equal(cmp.Or(tc.customer, tc.chain)))
			g.Expect(e.Chain[0].Message).To(HavePrefix(w.App("shop").Status.Ready().Message))
			if tc.customerFixes != nil {
				g.Expect(commandsOf(e.Fixes)).To(Equal(tc.customerFixes))
			} else if tc.customer == "" {
				g.Expect(commandsOf(e.Fixes)).To(Equal(tc.fixes))
			}
		})
	}
}

func TestThePolicyOfferedForADeadlockEndsIt(t *testing.T) {
	for _, tc := range []struct {
		name    string
		arrange func(w *World)
		chain   string
		// freed is the App that the policy lets go ahead.
		freed string
	}{{
		name:    "a layer expects an App of a later one",
		arrange: func(w *World) { w.Policy("core").Expect.Apps = []string{"shop"} },
		chain:   "shop:Layer > layer core > deadlock", freed: "shop",
	}, {
		name: "an App requires one of its own layer",
		arrange: func(w *World) {
			w.Add("db", "customer")
			w.App("shop").Spec.Dependencies.RequiresDeployed = []appv1.Dependency{"db"}
		},
		chain: "shop:BadDependency > deadlock", freed: "shop",
	}, {
		name: "the same, with no policy for either",
		arrange: func(w *World) {
			w.Add("db", "none")
			w.App("shop").Spec.Catalog = "none"
			w.App("shop").Spec.Dependencies.RequiresDeployed = []appv1.Dependency{"db"}
		},
		chain: "shop:BadDependency > deadlock", freed: "shop",
	}, {
		name: "an App needs what a held bundle would create",
		arrange: func(w *World) {
			w.App("cni").Annotations[appv1.DependsOnAnnotation] = "crds"
			bundle := w.Add("bundle", "defaults")
			bundle.Spec.Namespace, bundle.Spec.KubeConfig.InCluster = Namespace, true
		},
		chain: "shop:Layer > layer core > cni:Dependency > deadlock", freed: "bundle",
	}} {
		t.Run(tc.name, func(t *testing.T) {
			g, w := NewWithT(t), twoApps()
			tc.arrange(w)
			w.RollOut()
			e := why(g, w.Model(), "shop")
			g.Expect(chainOf(e)).To(Equal(tc.chain))
			g.Expect(cluster(g, w.Model()).State).To(Equal(view.Stuck))
			g.Expect(cluster(g, w.CustomerModel())).To(And(HaveField("State", view.Stuck), HaveField("Cause.Kind", view.KindDeadlock)))
			told := why(g, w.CustomerModel(), "shop")
			g.Expect(told.Warning + told.Chain[0].Message).To(ContainSubstring(e.Chain[len(e.Chain)-1].Message))
			g.Expect(w.App(tc.freed).Status.DeployedRevision).To(BeEmpty())

			var offered priorityv1.AppPriority
			text := strings.TrimSuffix(strings.TrimPrefix(e.Fixes[0].Command, "echo '"), "' | kubectl create -f -")
			g.Expect(json.Unmarshal([]byte(text), &offered)).To(Succeed())
			w.Policies = append(w.Policies, &offered)
			w.RollOut()
			g.Expect(w.App(tc.freed).Status.Ready().Reason).To(BeEquivalentTo(appv1.ReasonDeployed))
		})
	}
}

func TestAnAdmissionIsNotShownBeforeTheControllerMakesIt(t *testing.T) {
	g, w := NewWithT(t), twoApps()
	w.Schedule()
	w.Now = w.Now.Add(time.Hour)

	e := why(g, w.Model(), "cni")
	g.Expect(e.Chain).To(HaveExactElements(And(HaveField("State", "Settling"), HaveField("Message", ContainSubstring("waiting for the scheduler")))))
	g.Expect(commandsOf(e.Fixes)).To(ConsistOf(checkController))
	g.Expect(cluster(g, w.Model()).Layers[0].State).To(Equal(priorityv1.LayerWaiting))
}

func TestWhyOfAnAppThatIsNotSelected(t *testing.T) {
	g, w := NewWithT(t), twoApps()
	w.Settings.AppSelector = appv1.ClusterLabel + ",!legacy"
	w.RollOut()
	w.Add("old", "core").Labels["legacy"] = "true"

	_, err := w.Model().Why(Key("old"))
	g.Expect(err).To(MatchError(ContainSubstring("--app-selector=giantswarm.io/cluster,!legacy")))
	_, err = w.Model().Why(Key("absent"))
	g.Expect(err).To(MatchError(view.ErrNoApp))
	for _, m := range []*view.Model{w.Model(), w.CustomerModel()} {
		g.Expect(cluster(g, m)).To(And(HaveField("Ready", true), HaveField("Apps", int32(2))))
	}
}
