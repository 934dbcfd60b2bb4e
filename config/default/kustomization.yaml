# The chart's default install, without Helm. Apply config/policies, or your own policies, after it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - ../crd
  - ../rbac
  - controller.yaml
