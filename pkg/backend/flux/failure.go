package flux

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/memory"
	"strata.dev/strata/internal/objects"
	"strata.dev/strata/internal/render"
	"strata.dev/strata/pkg/health"
)

// Flux passes on Helm's and the API server's errors only as text.
var (
	notOwned         = regexp.MustCompile(`(\w+) "([^"]+)" in namespace "([^"]*)" exists and cannot be imported`)
	otherRelease     = regexp.MustCompile(`key "meta.helm.sh/release-(name|namespace)" must equal "[^"]*": current value is "([^"]*)"`)
	serverSideOnly   = regexp.MustCompile(`(?s)server-side apply failed.*(duplicate entries|field not declared in schema|omits key field|strict decoding error|Invalid value: "null")`)
	invalidObject    = regexp.MustCompile(`(\w+)(?:\.[\w.-]+)? "([^"]+)" is invalid: `)
	immutableChanged = regexp.MustCompile(`immutable|updates to .* are forbidden|cannot change roleRef|may not (be )?change`)
	timedOut         = regexp.MustCompile(`timeout waiting|timed out|deadline exceeded`)
)

// takeUp acts on a failure that Flux reports. If it has removed the cause, it asks Flux to try again and returns nil.
func (a *attempt) takeUp(ctx context.Context, message string) error {
	message = objects.WithoutValues(message)
	failure := errors.New(message)
	if a.takenUp[message] {
		return failure
	}
	a.takenUp[message] = true
	var err error
	switch {
	case notOwned.MatchString(message):
		err = a.claim(ctx, message)
	case !appliesClientSide(a.hr) && serverSideOnly.MatchString(message):
		before := a.hr
		a.hr = before.DeepCopy()
		applyClientSide(a.hr)
		a.objects.WarnOfClientSide(nil, message)
		return wrap(a.backend.client.Patch(ctx, a.hr, client.MergeFrom(before)), "updating HelmRelease %s", client.ObjectKeyFromObject(before))
	case invalidObject.MatchString(message) && immutableChanged.MatchString(message):
		err = a.makeWay(ctx, failure)
	case timedOut.MatchString(message):
		a.objects.Warnf(appv1.WarningBackendLimit, nil, "Flux cannot go on waiting after a timeout: each retry renders the chart again, "+
			"which changes what is random in it, and starts its upgrade hooks again; raise spec.install.timeout and spec.upgrade.timeout")
		return failure
	default:
		return failure
	}
	if err != nil {
		return err
	}
	a.reconcile = request{}
	return a.requestReconcile(ctx)
}

// claim hands Helm an object that Strata or Flux created for the release outside its manifest, and refuses any other.
func (a *attempt) claim(ctx context.Context, message string) error {
	c, named := a.objects, notOwned.FindStringSubmatch(message)
	refused := appv1.ObjectReference{Kind: named[1], Name: named[2], Namespace: named[3]}
	for _, kind := range []schema.GroupKind{objects.CRDKind, objects.NamespaceKind} {
		if kind.Kind != refused.Kind {
			continue
		}
		live, err := health.Get(ctx, c.Target, health.Object{GVK: kind.WithVersion("v1"), Name: refused.Name})
		if live == nil {
			return err
		}
		owner, origin := objects.OwnerOf(live), live.GetLabels()
		byFlux := origin[helmv2.GroupVersion.Group+"/name"] == a.hr.Name && origin[helmv2.GroupVersion.Group+"/namespace"] == a.hr.Namespace
		if owner == c.Key.String() || owner == "" && byFlux {
			return c.Hold(ctx, live)
		}
		return objects.NotOwned(refused, owner)
	}
	differing := map[string]string{}
	for _, match := range otherRelease.FindAllStringSubmatch(message, -1) {
		differing[match[1]] = match[2]
	}
	if len(differing) == 0 {
		return objects.NotOwned(refused, "")
	}
	return objects.NotOwned(refused, cmp.Or(differing["namespace"], c.Key.Namespace)+"/"+cmp.Or(differing["name"], c.Key.Name))
}

// makeWay deletes the objects that Flux could not change, where they may be replaced.
func (a *attempt) makeWay(ctx context.Context, failure error) error {
	stored, err := a.backend.options.Storage.Observe(ctx, a.release)
	if err != nil {
		return err
	}
	manifest, err := render.Parse(ctx, stored.Manifest)
	if err != nil {
		return err
	}
	// A revision that waits is deployed only once its Jobs have completed.
	if stored.Running == nil || a.change.Wait {
		a.objects.Unfinished = []objects.Set{a.objects.SetOf(manifest)}
	}
	deleted := false
	for refusal := range strings.SplitSeq(failure.Error(), " && ") {
		named := invalidObject.FindStringSubmatch(refusal)
		if named == nil || !immutableChanged.MatchString(refusal) {
			continue
		}
		// The refusal names no namespace, so it is acted on only if one object fits.
		found, err := a.objects.Read(ctx, slices.DeleteFunc(slices.Clone(manifest), func(u *unstructured.Unstructured) bool {
			return u.GetKind() != named[1] || u.GetName() != named[2]
		}))
		if err == nil && len(found) == 1 && found[0].Live != nil {
			deleted, err = true, a.objects.MakeWay(ctx, found[0].Live, refusal)
		}
		if err != nil {
			return err
		}
	}
	if !deleted {
		return failure
	}
	return nil
}

// warnOfFloats tells of whole numbers that a template has printed as floats, which is how Flux passes them.
func (a *attempt) warnOfFloats(ctx context.Context, manifest string) {
	var values map[string]any
	if _, err := memory.Reserve(ctx, memory.OfText(a.values)); err != nil || json.Unmarshal(a.values, &values) != nil {
		return
	}
	if keys := misprinted(values, "", manifest); len(keys) > 0 {
		a.objects.Warnf(appv1.WarningBackendLimit, nil, "Flux passes whole numbers to Helm as floats, and the chart has printed these as such: %s; "+
			"quote them in the values, or use the backend helm", strings.Join(keys, ", "))
	}
}

func misprinted(value any, path, manifest string) (keys []string) {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			keys = append(keys, misprinted(v[key], strings.TrimPrefix(path+"."+key, "."), manifest)...)
		}
	case []any:
		for i, member := range v {
			keys = append(keys, misprinted(member, fmt.Sprintf("%s[%d]", path, i), manifest)...)
		}
	case float64:
		printed := fmt.Sprint(v)
		if v == math.Trunc(v) && (strings.Contains(printed, "e+") && strings.Contains(manifest, printed) || strings.Contains(manifest, "(float64="+printed+")")) {
			keys = append(keys, path)
		}
	}
	return keys
}
