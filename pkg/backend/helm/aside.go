package helm

import (
	"context"
	"fmt"
	"slices"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"strata.dev/strata/internal/helmrecord"
	"strata.dev/strata/internal/memory"
	"strata.dev/strata/internal/render"
)

// A release that waits sets its records aside, and reads them again from the cluster when it goes on.

// A record within both bounds stays in memory, which spares a hand-off a request.
const (
	keptPacked   = 16 << 10
	keptUnpacked = 128 << 10
)

func (h *history) setAside() {
	for _, r := range h.records {
		if r.stored == nil {
			continue
		}
		r.release.Manifest, r.release.Config, r.whole = "", nil, false
		if len(r.stored) > keptPacked || r.stored.Size() > keptUnpacked {
			r.stored, r.sum, r.size, r.release.Info.Notes = nil, r.stored.Sum(), r.stored.Memory(), ""
			for _, hook := range r.release.Hooks {
				hook.Manifest = ""
			}
		}
	}
}

// fetch reads a record's Secret. size is what its Memory is expected to be.
func (h *history) fetch(ctx context.Context, version int, size int64) (secret *metav1.ObjectMeta, _ helmrecord.Record, _ error) {
	stored, _, err := memory.Load(ctx, size, func() (helmrecord.Record, int64, error) {
		read, err := h.secrets.Get(ctx, recordName(h.key.Name, version), metav1.GetOptions{})
		if err != nil {
			return nil, 0, fmt.Errorf("reading release %s: %w", h.key, err)
		}
		stored, err := helmrecord.Decode(read.Data[recordKey])
		if err != nil {
			return nil, 0, fmt.Errorf("reading Secret %s/%s: %w", read.Namespace, read.Name, errUnreadable)
		}
		secret = new(read.ObjectMeta)
		return stored, stored.Memory(), nil
	})
	return secret, stored, err
}

// takeUp makes a record that has been read fit to be saved, and its hooks to be run.
func (h *history) takeUp(ctx context.Context, r *record) error {
	if r.stored != nil {
		return nil
	}
	secret, stored, err := h.fetch(ctx, r.version, r.size)
	if err != nil {
		return err
	}
	now := &record{revision: r.revision}
	if r.sum != (helmrecord.Sum{}) && r.sum == stored.Sum() {
		if now.release, err = stored.State(); err != nil {
			return fmt.Errorf("reading Secret %s/%s: %w", secret.Namespace, secret.Name, errUnreadable)
		}
	} else if err := now.decode(ctx, secret, stored, false); err != nil {
		return err
	}
	if !sameRendering(now, r) {
		return fmt.Errorf("someone else has replaced revision %d of release %s meanwhile", r.version, h.key)
	}
	r.stored, r.release.Info.Notes = stored, now.release.Info.Notes
	for i, hook := range now.release.Hooks {
		r.release.Hooks[i].Manifest = hook.Manifest
	}
	return nil
}

func sameRendering(a, b *record) bool {
	return a.revision == b.revision && a.release.Info.LastDeployed.Equal(b.release.Info.LastDeployed) &&
		slices.EqualFunc(a.release.Hooks, b.release.Hooks, func(a, b *releasev1.Hook) bool { return a.Path == b.Path })
}

// makeWhole is takeUp, and gives the record's release its manifest and its values.
func (h *history) makeWhole(ctx context.Context, r *record) error {
	if err := h.takeUp(ctx, r); err != nil || r.whole {
		return err
	}
	var content struct {
		Config   map[string]any
		Manifest string
	}
	if err := unmarshal(ctx, r.stored, &content); err != nil {
		return fmt.Errorf("reading release %s: %w", h.key, err)
	}
	r.release.Config, r.release.Manifest, r.whole = content.Config, content.Manifest, true
	return nil
}

// parse returns the objects of the record's manifest.
func (h *history) parse(ctx context.Context, r *record) ([]*unstructured.Unstructured, error) {
	if err := h.makeWhole(ctx, r); err != nil {
		return nil, err
	}
	manifest, err := render.Parse(ctx, r.release.Manifest)
	if err != nil {
		return nil, fmt.Errorf("%w of revision %d of release %s: %w", render.ErrManifest, r.version, h.key, err)
	}
	r.identify(manifest)
	return manifest, nil
}

// objectsOf returns what identifies the objects of the record's manifest.
func (h *history) objectsOf(ctx context.Context, r *record) (_ *identified, err error) {
	if r.objects == nil {
		_, err = h.parse(ctx, r)
	}
	return r.objects, err
}
