# Adds Strata's gate to every HelmRelease, for a cluster that serves no MutatingAdmissionPolicies.
# List this folder under `components:`. A patch cannot do it: it would replace a dependsOn of the HelmRelease's own.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - gate.yaml
replacements:
  - source: {kind: ConfigMap, name: strata-gate, fieldPath: data.namespace}
    targets:
      - select: {kind: HelmRelease}
        fieldPaths: ["spec.dependsOn.[name=strata-gate].namespace"]
        options: {create: true}
  - source: {kind: ConfigMap, name: strata-gate, fieldPath: data.readyExpr}
    targets:
      - select: {kind: HelmRelease}
        fieldPaths: ["spec.dependsOn.[name=strata-gate].readyExpr"]
        options: {create: true}
