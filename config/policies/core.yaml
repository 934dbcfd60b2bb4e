# What no other App can start without. A name is matched against an App's name, release name and chart name.
apiVersion: apppriority.application.giantswarm.io/v1alpha1
kind: AppPriority
metadata:
  name: core
spec:
  priority: 100
  stabilisationDelay: 15s
  match:
    - {catalog: core}
    # The CNI.
    - {name: cilium, catalog: default}
    - {name: cilium, catalog: cluster}
    - {name: cilium, catalog: giantswarm}
    - {name: cilium-app, catalog: default}
    - {name: cilium-app, catalog: cluster}
    - {name: cilium-app, catalog: giantswarm}
    - {name: calico, catalog: default}
    - {name: calico, catalog: cluster}
    - {name: calico, catalog: giantswarm}
    - {name: calico-app, catalog: default}
    - {name: calico-app, catalog: cluster}
    - {name: calico-app, catalog: giantswarm}
    # DNS.
    - {name: coredns, catalog: default}
    - {name: coredns, catalog: cluster}
    - {name: coredns, catalog: giantswarm}
    - {name: coredns-app, catalog: default}
    - {name: coredns-app, catalog: cluster}
    - {name: coredns-app, catalog: giantswarm}
    # The cloud provider.
    - {name: "cloud-provider-*", catalog: default}
    - {name: "cloud-provider-*", catalog: cluster}
    - {name: "cloud-provider-*", catalog: giantswarm}
    - {name: "*-cloud-controller-manager", catalog: default}
    - {name: "*-cloud-controller-manager", catalog: cluster}
    - {name: "*-cloud-controller-manager", catalog: giantswarm}
    - {name: "*-cloud-controller-manager-app", catalog: default}
    - {name: "*-cloud-controller-manager-app", catalog: cluster}
    - {name: "*-cloud-controller-manager-app", catalog: giantswarm}
    - {name: "*-cloud-node-manager", catalog: default}
    - {name: "*-cloud-node-manager", catalog: cluster}
    - {name: "*-cloud-node-manager", catalog: giantswarm}
    - {name: "*-cloud-node-manager-app", catalog: default}
    - {name: "*-cloud-node-manager-app", catalog: cluster}
    - {name: "*-cloud-node-manager-app", catalog: giantswarm}
    # CRDs that other Apps use.
    - {name: "*-crd", catalog: default}
    - {name: "*-crd", catalog: cluster}
    - {name: "*-crd", catalog: giantswarm}
    - {name: "*-crds", catalog: default}
    - {name: "*-crds", catalog: cluster}
    - {name: "*-crds", catalog: giantswarm}
