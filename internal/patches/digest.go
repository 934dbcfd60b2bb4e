// Package patches applies an App's kustomize patches, and tells from a manifest which ones it has been through.
package patches

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/safeyaml"
)

// Annotation holds the Mark on the objects that Flux has patched.
const Annotation = "strata.dev/patches"

const (
	digestLength = 20
	maxExpanded  = 1 << 20
)

// Digest stands for the patches in a revision, whatever their formatting. It is empty if there are none.
// A changed digest is an upgrade, so its input must never change.
func Digest(patches []appv1.Patch) (string, error) {
	if len(patches) == 0 {
		return "", nil
	}
	sum := sha256.New()
	for i, patch := range patches {
		documents, err := parse(patch.Patch)
		if err == nil {
			err = json.NewEncoder(sum).Encode([]any{patch.Target, documents})
		}
		if err != nil {
			return "", fmt.Errorf("spec.patches[%d].patch cannot be read: %w", i, err)
		}
	}
	return hex.EncodeToString(sum.Sum(nil))[:digestLength], nil
}

// Canonical returns the text that is applied in a patch's place. Two spellings are one revision, so they must do the same.
func Canonical(patch string) (string, error) {
	documents, err := parse(patch)
	texts := make([]string, len(documents))
	for i, document := range documents {
		texts[i] = string(document)
	}
	return strings.Join(texts, "\n---\n"), err
}

func parse(patch string) (documents []json.RawMessage, _ error) {
	if _, err := safeyaml.Check([]byte(patch), maxExpanded); errors.Is(err, safeyaml.ErrTooLarge) {
		return nil, err
	}
	// kustomize trims the text too.
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(strings.TrimSpace(patch)))); ; {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err == nil {
			document, err = yaml.YAMLToJSON(document)
		}
		if err != nil {
			return nil, err
		}
		if string(document) != "null" {
			documents = append(documents, document)
		}
	}
}

// Mark is what a patched manifest says of itself. Unlike a label of Helm's record, it can be written through Flux, and
// is right after `helm upgrade` and `helm rollback`. It names the release, because a chart may copy another's annotations.
func Mark(release types.NamespacedName, digest string) string { return release.String() + "@" + digest }

// Comment returns the line that marks a manifest without touching an object.
func Comment(release types.NamespacedName, digest string) string {
	return "# " + Annotation + ": " + Mark(release, digest) + "\n"
}

// DigestIn returns the Digest that a manifest of the release is marked with, or "".
func DigestIn(release types.NamespacedName, manifest string) string {
	_, rest, _ := strings.Cut(manifest, Annotation+": "+Mark(release, ""))
	return rest[:min(len(rest), digestLength)]
}
