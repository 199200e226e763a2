# docs/reference/chart.md explains each value.

# `settings` are the provider's flags of `hawser serve`, without the dashes.
providers:
  rabbitmq:
    enabled: true
    settings: {}
  instaclustr:
    enabled: false
    settings: {}
  redpanda:
    enabled: false
    settings: {}
  armada:
    enabled: false
    settings:
      armada-service-account: armada-deployer

# Build one from the Dockerfile. In a published chart, this names the image that was published with it.
image:
  repository: hawser
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
replicas: 2

intervalSeconds: 60
logLevel: info
defaultDriftPolicy: ""
defaultDeletionPolicy: guarded
clusterDomain: ""
caBundleConfigMap: ""

crds:
  install: true
controllers:
  install: true
  finalizers: true
  finalizersAtAdmission: true
  selector: {}
  shards: {}

hooks:
  url: ""
  tokenSecret: ""
  tlsSecret: ""
  revision: 0

rbac:
  create: true
  aggregate: true
metacontroller:
  bundled: false
  # A Metacontroller of your own.
  namespace: metacontroller
  serviceAccount: metacontroller
  # The bundled one.
  image:
    repository: ghcr.io/metacontroller/metacontroller
    tag: v4.17.2
    digest: ""
    pullPolicy: IfNotPresent
  replicas: 2
  resources:
    requests:
      cpu: 100m
      memory: 256Mi

networkPolicy:
  enabled: false
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
prometheusRule:
  enabled: false
  labels: {}

resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    # Leaves room for Helm runs, at about 100 MiB each.
    memory: 768Mi
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile:
    type: RuntimeDefault
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
env: []
envFrom: []
extraArgs: []
extraVolumes: []
extraVolumeMounts: []
