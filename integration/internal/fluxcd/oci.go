package fluxcd

import (
	"context"
	"path"
	"strings"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// reconcileOCIRepository pulls a tag from a registry that asks for no login.
func (s *standIn) reconcileOCIRepository(ctx context.Context, request reconcile.Request) (result reconcile.Result, err error) {
	repository := &sourcev1.OCIRepository{}
	if err := s.live.Get(ctx, request.NamespacedName, repository); err != nil {
		return result, client.IgnoreNotFound(err)
	}
	before, status, spec := repository.DeepCopy(), &repository.Status, &repository.Spec
	status.LastHandledReconcileAt = requestOf(repository)
	parent, chart := path.Split(spec.URL)
	from := &sourcev1.HelmRepository{Spec: sourcev1.HelmRepositorySpec{URL: strings.TrimSuffix(parent, "/"), Insecure: spec.Insecure}}
	if spec.Suspend {
		status.ObservedGeneration = repository.Generation
	} else if archive, err := (access{}).pull(from, chart, spec.Reference.Tag); err != nil {
		setCondition(&status.Conditions, repository.Generation, fluxmeta.ReadyCondition, metav1.ConditionFalse, sourcev1.OCIPullFailedReason, err.Error())
		result.RequeueAfter = sourceRetry
	} else {
		s.archives.Store(digestOf(archive), archive)
		status.Artifact, status.ObservedGeneration = artifactOf(spec.Reference.Tag+"@"+digestOf(archive), digestOf(archive)), repository.Generation
		setCondition(&status.Conditions, repository.Generation, fluxmeta.ReadyCondition, metav1.ConditionTrue, fluxmeta.SucceededReason, "stored artifact")
	}
	return result, s.live.Status().Patch(ctx, repository, client.MergeFrom(before))
}
