package fluxcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/runtime/cel"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"strata.dev/strata/internal/ordered"
)

// applyTemplate keeps the HelmChart of a HelmRelease that has spec.chart. That is done before its dependencies are checked.
func (p *pass) applyTemplate(ctx context.Context) error {
	template := p.hr.Spec.Chart
	if template == nil {
		return nil
	}
	key, _ := sourceOf(p.hr)
	chart := &sourcev1.HelmChart{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	_, err := controllerutil.CreateOrPatch(ctx, p.live, chart, func() error {
		chart.Spec.Chart, chart.Spec.Version, chart.Spec.Interval = template.Spec.Chart, template.Spec.Version, p.hr.Spec.Interval
		chart.Spec.SourceRef = sourcev1.LocalHelmChartSourceReference{Kind: template.Spec.SourceRef.Kind, Name: template.Spec.SourceRef.Name}
		return nil
	})
	return err
}

// sourceOf returns the key and the kind of the object that holds the HelmRelease's chart.
func sourceOf(hr *helmv2.HelmRelease) (types.NamespacedName, string) {
	if ref := hr.Spec.ChartRef; ref != nil {
		return types.NamespacedName{Namespace: cmp.Or(ref.Namespace, hr.Namespace), Name: ref.Name}, ref.Kind
	}
	return types.NamespacedName{Namespace: hr.Spec.Chart.GetNamespace(hr.Namespace), Name: hr.GetHelmChartName()}, sourcev1.HelmChartKind
}

// checkDependencies also returns when to look again. For a gate that is as late as in Flux, so that a scenario shows
// whether Strata asks. For the rest it is sooner, to spare the scenarios' time.
func (p *pass) checkDependencies(ctx context.Context) (again time.Duration, _ error) {
	for _, ref := range p.hr.Spec.DependsOn {
		key, dependency := types.NamespacedName{Namespace: cmp.Or(ref.Namespace, p.hr.Namespace), Name: ref.Name}, &helmv2.HelmRelease{}
		if again = errorWait; ordered.IsGate(ref) {
			again = sourceWait
		}
		if err := p.live.Get(ctx, key, dependency); err != nil {
			return again, fmt.Errorf("unable to get '%s' dependency: %w", key, err)
		}
		ready := dependency.Generation == dependency.Status.ObservedGeneration && meta.IsStatusConditionTrue(dependency.Status.Conditions, fluxmeta.ReadyCondition)
		if ref.ReadyExpr != "" {
			var err error
			if ready, err = evaluateReadyExpr(ctx, ref.ReadyExpr, p.hr, dependency); err != nil {
				return again, err
			}
		}
		if !ready {
			return again, fmt.Errorf("dependency '%s' is not ready", key)
		}
	}
	return 0, nil
}

func evaluateReadyExpr(ctx context.Context, text string, self, dependency *helmv2.HelmRelease) (bool, error) {
	selfFields, selfErr := runtime.DefaultUnstructuredConverter.ToUnstructured(self)
	dependencyFields, dependencyErr := runtime.DefaultUnstructuredConverter.ToUnstructured(dependency)
	expression, err := cel.NewExpression(text, cel.WithCompile(), cel.WithStructVariables("self", "dep"))
	if err := errors.Join(selfErr, dependencyErr, err); err != nil {
		return false, err
	}
	return expression.EvaluateBoolean(ctx, map[string]any{"self": selfFields, "dep": dependencyFields})
}
