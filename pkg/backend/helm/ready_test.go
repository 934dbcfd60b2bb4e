package helm_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
)

func TestARollbackThatLeavesTheWorkloadAloneIsNoticed(t *testing.T) {
	f := newFixture(t)
	cluster.Simulator.Hold(f.namespace, "web")
	f.installWithStockHelm(withConfigMap(web, "settings", "data: {a: '1'}"), "", true)
	done, _ := f.start("Deployment web", f.deploying(withConfigMap(web, "settings", "data: {a: '2'}"), "other: values"))

	rollback := action.NewRollback(f.stockHelm())
	rollback.Version, rollback.WaitStrategy, rollback.ServerSideApply = 1, kube.HookOnlyStrategy, "auto"
	f.Expect(rollback.Run("web")).To(Succeed())
	cluster.Simulator.Recover(f.namespace, "web")
	f.Eventually(done).Should(Receive(MatchError(ContainSubstring("someone else has changed release"))))
	f.Expect(f.history()).To(ConsistOf("1 superseded", "2 failed", "3 deployed"))
}

func TestWaitingReadsAgainOnlyWhatLookedReadyEarly(t *testing.T) {
	f := newFixture(t)
	cluster.Simulator.Hold(f.namespace, "web")
	group := f.namespace + ".example.com"
	done, _ := f.start("Deployment web", f.deploying(web.WithCRD(group, "Widget").WithCustomResource(group, "Widget"), ""))
	f.takeRequests()
	cluster.Simulator.Recover(f.namespace, "web")
	f.Eventually(done).Should(Receive(Succeed()))
	reads := slices.DeleteFunc(f.takeRequests(), func(r string) bool { return !strings.HasPrefix(r, "GET") || strings.Contains(r, "watch=true") })
	f.Expect(reads).To(HaveExactElements(ContainSubstring("/widgets/web")))
}

func TestAClaimWaitsForItsStorageClassToExist(t *testing.T) {
	f := newFixture(t)
	done, _ := f.start("StorageClass "+f.namespace+" does not exist", f.deploying(web.With("templates/claim.yaml", `apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: backup}
spec: {storageClassName: `+f.namespace+`, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`), ""))
	f.create("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: " + f.namespace + "}, provisioner: a.io/b, volumeBindingMode: WaitForFirstConsumer}")
	f.Eventually(done).Should(Receive(Succeed()))
}
