package fluxcd

import (
	"bytes"
	"encoding/json"
	"errors"
	"sync"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/kustomize"
	"helm.sh/helm/v4/pkg/postrenderer"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// kustomization is a whole kustomize build, as helm-controller makes. So a patch whose target matches nothing passes.
type kustomization struct {
	Resources   []string          `json:"resources"`
	Patches     []kustomize.Patch `json:"patches"`
	annotations map[string]string
}

// postRendererOf returns nil if the HelmRelease has none.
func postRendererOf(hr *helmv2.HelmRelease) postrenderer.PostRenderer {
	if len(hr.Spec.PostRenderers) == 0 {
		return nil
	}
	return &kustomization{[]string{"rendered.yaml"}, hr.Spec.PostRenderers[0].Kustomize.Patches, hr.Spec.CommonMetadata.Annotations}
}

func postRenderersDigest(hr *helmv2.HelmRelease) string {
	if len(hr.Spec.PostRenderers) == 0 {
		return ""
	}
	text, _ := json.Marshal(hr.Spec.PostRenderers) // They are strings.
	return digestOf(text)
}

// building guards kustomize's global schema.
var building sync.Mutex

func (k *kustomization) Run(rendered *bytes.Buffer) (*bytes.Buffer, error) {
	building.Lock()
	defer building.Unlock()
	files := filesys.MakeFsInMemory()
	config, err := json.Marshal(k)
	if err := errors.Join(err, files.WriteFile("kustomization.yaml", config), files.WriteFile(k.Resources[0], rendered.Bytes())); err != nil {
		return nil, err
	}
	objects, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, ".")
	if err != nil {
		return nil, err
	}
	for key, value := range k.annotations {
		if err := objects.AnnotateAll(key, value); err != nil {
			return nil, err
		}
	}
	patched, err := objects.AsYaml()
	return bytes.NewBuffer(patched), err
}
