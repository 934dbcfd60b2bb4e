---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: catalogs.application.giantswarm.io
spec:
  group: application.giantswarm.io
  names:
    categories:
    - common
    - giantswarm
    kind: Catalog
    listKind: CatalogList
    plural: catalogs
    singular: catalog
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.storage.URL
      name: Catalog URL
      type: string
    - jsonPath: .spec.repositories[0].URL
      name: Repository
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Catalog is a chart repository, with its mirrors and the values
          that all its Apps share.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: CatalogSpec says where charts are found.
            properties:
              config:
                description: Config holds values for all Apps of this Catalog.
                nullable: true
                properties:
                  configMap:
                    description: ConfigMap holds plain values.
                    nullable: true
                    properties:
                      name:
                        description: Name of the object.
                        type: string
                      namespace:
                        description: Namespace of the object. Empty means the namespace
                          of the object that refers to it.
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                  secret:
                    description: Secret holds confidential values. Any Secret beats
                      every ConfigMap.
                    nullable: true
                    properties:
                      name:
                        description: Name of the object.
                        type: string
                      namespace:
                        description: Namespace of the object. Empty means the namespace
                          of the object that refers to it.
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                type: object
              description:
                description: Description is for display.
                nullable: true
                type: string
              logoURL:
                description: LogoURL is for display.
                nullable: true
                type: string
              repositories:
                description: Repositories are mirrors of one another, tried in order.
                items:
                  description: Repository is one location of a Catalog.
                  properties:
                    URL:
                      description: URL begins with http://, https:// or oci://.
                      type: string
                    type:
                      description: 'Type is ignored: the URL''s scheme decides.'
                      type: string
                  required:
                  - URL
                  type: object
                nullable: true
                type: array
              secretRef:
                description: |-
                  SecretRef names a Secret in the Catalog's namespace with "username" and "password", "ca.crt",
                  or a Docker config.
                nullable: true
                properties:
                  name:
                    description: Name of the object.
                    type: string
                required:
                - name
                type: object
              storage:
                description: Storage is a single location, used only when repositories
                  is empty.
                nullable: true
                properties:
                  URL:
                    description: URL begins with http://, https:// or oci://.
                    type: string
                  type:
                    description: 'Type is ignored: the URL''s scheme decides.'
                    type: string
                required:
                - URL
                type: object
              title:
                description: Title is for display.
                nullable: true
                type: string
            type: object
            x-kubernetes-validations:
            - message: 'a Catalog needs a location: set repositories or storage.URL'
              rule: (has(self.repositories) && size(self.repositories) > 0) || (has(self.storage)
                && size(self.storage.URL) > 0)
          status:
            description: CatalogStatus keeps what other controllers have stored. Strata
              does not write it.
            properties:
              helmRepositoryList:
                description: HelmRepositoryList lists HelmRepositories that app-operator
                  made for the Catalog.
                nullable: true
                properties:
                  entries:
                    description: Entries of the list.
                    items:
                      description: Reference names a namespaced object. An empty name
                        means that it is not set.
                      properties:
                        name:
                          description: Name of the object.
                          type: string
                        namespace:
                          description: Namespace of the object. Empty means the namespace
                            of the object that refers to it.
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    nullable: true
                    type: array
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
