# They keep every field, and leave checking to Metacontroller. `hawser doctor` tells a version that can send
# a token by `endpointConfigs`. There is no part-of label, so that removing Hawser's CRDs does not take these.
# Helm may put them in place of a cluster's own, so they must accept whatever any version's do.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: compositecontrollers.metacontroller.k8s.io
  annotations:
    api-approved.kubernetes.io: unapproved, the group is Metacontroller's
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: metacontroller.k8s.io
  names: { kind: CompositeController, plural: compositecontrollers, shortNames: [cc, cctl] }
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                endpointConfigs:
                  type: array
                  items: { type: object, x-kubernetes-preserve-unknown-fields: true }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: decoratorcontrollers.metacontroller.k8s.io
  annotations:
    api-approved.kubernetes.io: unapproved, the group is Metacontroller's
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: metacontroller.k8s.io
  names: { kind: DecoratorController, plural: decoratorcontrollers, shortNames: [dec, decorators] }
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                endpointConfigs:
                  type: array
                  items: { type: object, x-kubernetes-preserve-unknown-fields: true }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: controllerrevisions.metacontroller.k8s.io
  annotations:
    api-approved.kubernetes.io: unapproved, the group is Metacontroller's
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: metacontroller.k8s.io
  names: { kind: ControllerRevision, plural: controllerrevisions }
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
