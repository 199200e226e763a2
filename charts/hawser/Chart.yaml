apiVersion: v2
name: hawser
description: Keeps RabbitMQ, Instaclustr, Redpanda and Helm releases equal to Kubernetes manifests
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.32.0-0"
dependencies:
  - name: metacontroller
    version: 0.1.0
    condition: metacontroller.bundled
