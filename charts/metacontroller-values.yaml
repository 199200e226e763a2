# Values for Metacontroller's own chart, to run Hawser's controllers and nothing else.

commandArgs:
  # The defaults allow 5 API requests a second, which is about one new object a second.
  - --client-go-qps=2000
  - --client-go-burst=4000
  - --workers=20
  - --discovery-interval=20s
  # Each flush calls for every object, on top of the controllers' own periods.
  - --cache-flush-interval=24h
  - --health-probe-bind-address=:8081
  # Its most verbose levels log whole hook requests, and those hold Secrets.
  - --zap-log-level=error
  # Each shard's Metacontroller needs a --leader-election-id of its own.
  - --leader-election

# Kubernetes does not replace a StatefulSet's Pod while its node is unreachable, so a second stands by.
replicas: 2
podDisruptionBudget:
  maxUnavailable: 1
affinity:
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm:
          topologyKey: kubernetes.io/hostname
          labelSelector: {}
          matchLabelKeys: [app.kubernetes.io/instance]

serviceAccount:
  # Hawser's chart binds the rights on each enabled provider's kinds to this name.
  name: metacontroller

# In place of the default, which allows everything.
clusterRole:
  rules:
    - apiGroups: [metacontroller.k8s.io]
      resources: [compositecontrollers, controllerrevisions, decoratorcontrollers]
      verbs: [get, list, watch]
    # It checks that a composite's parent has a status subresource.
    - apiGroups: [apiextensions.k8s.io]
      resources: [customresourcedefinitions]
      verbs: [get, list, watch]
    # It reads the hook's token through a cache of all Secrets, so this cannot be narrowed by name.
    - apiGroups: [""]
      resources: [namespaces, secrets]
      verbs: [get, list, watch]
    - apiGroups: [""]
      resources: [events]
      verbs: [create, patch]
    # For the election. That chart makes no Role, which would keep this to one namespace.
    - apiGroups: [coordination.k8s.io]
      resources: [leases]
      verbs: [get, create, update]

podSecurityContext:
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  capabilities:
    drop: [ALL]
  readOnlyRootFilesystem: true
  runAsNonRoot: true
  # On OpenShift, which assigns one, set this to null.
  runAsUser: 65532

resources:
  requests:
    cpu: 100m
    memory: 256Mi
