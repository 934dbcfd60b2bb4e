package patches

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"sigs.k8s.io/kustomize/api/builtins" //nolint:staticcheck // A whole build does not tell which patch matched nothing.
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// Error says why patches cannot be applied.
type Error struct{ Message string }

func (e *Error) Error() string { return e.Message }

// PostRenderer applies the patches for Helm. Its errors are of type *Error.
type PostRenderer []appv1.Patch

// Run implements Helm's interface.
func (patches PostRenderer) Run(rendered *bytes.Buffer) (*bytes.Buffer, error) {
	factory := newFactory()
	objects, err := factory.NewResMapFromBytes(rendered.Bytes())
	if err != nil {
		return nil, &Error{"spec.patches cannot be applied, because kustomize cannot read what the chart renders: " + err.Error()}
	}
	for i, patch := range patches {
		if err := apply(factory, patch, objects); err != nil {
			return nil, &Error{fmt.Sprintf("spec.patches[%d]: %v", i, err)}
		}
	}
	objects.RemoveBuildAnnotations()
	patched, err := objects.AsYaml()
	return bytes.NewBuffer(patched), err
}

// Validate says why a patch could be applied to no chart.
func Validate(patch appv1.Patch) error {
	_, err := load(newFactory(), patch)
	return err
}

func newFactory() *resmap.Factory {
	return resmap.NewFactory(provider.NewDefaultDepProvider().GetResourceFactory())
}

func load(factory *resmap.Factory, patch appv1.Patch) (*builtins.PatchTransformerPlugin, error) {
	var err error
	switch patch.Patch, err = Canonical(patch.Patch); {
	case err != nil:
		return nil, err
	case patch.Patch == "": // kustomize would panic.
		return nil, errors.New("the patch is empty")
	case patch.Patch[0] == '[' && patch.Target == appv1.PatchTarget{}:
		return nil, errors.New("a JSON 6902 patch needs a target")
	}
	config, _ := json.Marshal(patch) // Its fields are strings, and are named as kustomize's.
	plugin := &builtins.PatchTransformerPlugin{}
	return plugin, plugin.Config(resmap.NewPluginHelpers(nil, nil, factory, nil), config)
}

func apply(factory *resmap.Factory, patch appv1.Patch, objects resmap.ResMap) error {
	plugin, err := load(factory, patch)
	if err != nil {
		return err
	}
	if plugin.Target != nil {
		if matched, err := objects.Select(*plugin.Target); err != nil {
			return fmt.Errorf("target: %w", err)
		} else if len(matched) == 0 {
			target, _ := json.Marshal(patch.Target)
			return fmt.Errorf("the target %s matches nothing that the chart renders", target)
		}
	}
	err = plugin.Transform(objects)
	objects.DropEmpties()
	return err
}
