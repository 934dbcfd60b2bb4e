package scenarios

import (
	"encoding/json"
	"fmt"
	"regexp"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

var storedTime = regexp.MustCompile(`"\d{4}-\d\d-\d\dT\d\d`)

// setClockBack moves each time in the status of the Apps and ClusterLayers an hour ahead, which is how they look
// to a controller whose clock has been set back.
func setClockBack(s *Scenario) {
	s.T.Helper()
	for _, kind := range []schema.GroupVersionKind{appv1.GroupVersion.WithKind("App"), priorityv1.GroupVersion.WithKind("ClusterLayers")} {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(kind)
		s.Must(s.Client.List(s.Context(), &list, client.InNamespace(s.Namespace)))
		for _, object := range list.Items {
			status, err := json.Marshal(object.Object["status"])
			s.Must(err)
			status = storedTime.ReplaceAllFunc(status, func(text []byte) []byte {
				const upToTheHour = `"2006-01-02T15`
				at, err := time.Parse(upToTheHour, string(text))
				s.Must(err)
				return at.Add(time.Hour).AppendFormat(nil, upToTheHour)
			})
			s.Must(s.Client.Status().Patch(s.Context(), &object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status": %s}`, status))))
		}
	}
}

func TestAClockThatIsSetBackNeitherProlongsNorSkipsAWait(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Create(s.App("cni", Core))
		s.AwaitUp()

		// In the settle window.
		s.CrashController(func() { s.Controller.SetFlags("--settle=1h") })
		before := s.Layers().Status.Clocks.Digest
		s.Create(s.App("shop", Customer))
		s.AwaitApp(s.Get("shop"), And(HaveReason(appv1.ReasonSettling), HaveField("Status.Layer", s.LayerName(Customer))))
		s.Eventually(s.Layers).ShouldNot(HaveField("Status.Clocks.Digest", before))
		s.CrashController(func() { setClockBack(s); s.Controller.SetFlags("--settle=" + Settle.String()) })
		s.AwaitDeployed("shop")

		// In a delay.
		const delay = 2 * time.Second
		mark := s.Mark()
		s.EditPolicy(Core, Delay("1h"))
		s.Edit("cni", Values("marker: b"))
		s.Edit("shop", Values("marker: b"))
		s.AwaitReason("shop", appv1.ReasonStabilising)
		s.AwaitLayer(Core, priorityv1.LayerStabilising)
		var restarted time.Time
		s.CrashController(func() {
			setClockBack(s)
			s.EditPolicy(Core, Delay(priorityv1.Duration(delay.String())))
			restarted = time.Now()
		})
		s.Expect(s.AwaitWorkload(mark, "shop", localcluster.Restarted).Time).To(BeTemporally(">=", restarted.Add(delay)))
		s.AwaitUp()

		// A recovery now is older than the stored times, and must restart the delay all the same.
		s.CrashController(func() { setClockBack(s) })
		takeDown(s.Target, "cni")
		mark = s.Mark()
		s.Edit("shop", Values("marker: c"))
		s.AwaitHeld(mark, "shop", "cni")
		recovered := time.Now()
		s.Recover("cni")
		s.Expect(s.AwaitWorkload(mark, "shop", localcluster.Restarted).Time).To(BeTemporally(">=", recovered.Add(delay)))
	}, OwnController())
}
