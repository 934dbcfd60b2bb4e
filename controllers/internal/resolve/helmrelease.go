package resolve

import (
	"context"
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/memory"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/pkg/values"
)

func (r *Resolver) resolveHelmRelease(app *appv1.App, seen *delivery.Observation, into *delivery.Resolution) {
	unread := member.WhyUnread(&app.Status)
	if seen.Known() {
		unread = seen.Unread
	}
	found := ordered.Resolve(app, r.Trust, unread)
	if found.Problem != nil {
		found.Problem.Message += r.confinement()
	}
	into.Revision, into.Chart, into.Problem, into.Warnings = ordered.Revision(app), found.Chart, found.Problem, found.Warnings
}

// valuesFromRedactors hide what a HelmRelease's Secrets hold now. Flux takes a key as YAML, or whole for a targetPath.
func (r *Resolver) valuesFromRedactors(ctx context.Context, app *appv1.App) (redactors []*values.Redactor, _ error) {
	for _, from := range app.Spec.ExtraConfigs {
		key, secret := types.NamespacedName{Namespace: app.Namespace, Name: from.Name}, corev1.Secret{}
		if !kube.MayExist(key, nil) {
			continue
		}
		if err := r.Live.Get(ctx, key, &secret); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		for _, text := range secret.Data {
			whole, _ := json.Marshal(map[string]string{"whole": strings.TrimSpace(string(text))}) // A string always encodes.
			for _, form := range [][]byte{text, whole} {
				source := []values.Source{{Kind: values.Secret, Data: map[string][]byte{"values": form}}}
				free, err := memory.Reserve(ctx, mergeMemory(source))
				if err != nil {
					return nil, err
				}
				if merged, err := values.Merge(source); err == nil {
					redactors = append(redactors, merged.Redactor)
				}
				free()
			}
		}
	}
	return redactors, nil
}
