# Needs KubeVirt, CDI, and Hawser's --kubevirt.
apiVersion: v1
kind: Secret
metadata:
  name: broker-cloud-init
stringData:
  userdata: |
    #cloud-config
    # Instaclustr supplies this script. It installs their SSH keys and formats the data disk.
---
apiVersion: clusters.instaclustr.com/v1beta1
kind: Kafka
metadata:
  name: factory
spec:
  version: 3.9.2
  slaTier: NON_PRODUCTION
  privateNetwork: true
  replicationFactor: 3
  partitionsNumber: 3
  allowDeleteTopics: true
  autoCreateTopics: false
  clientToClusterEncryption: true
  dataCentres:
    - cloudProvider: ONPREMISES
      region: CLIENT_DC
      network: 10.2.0.0/16
      nodeSize: KFK-DEV-OP.4.8-200
      nodesNumber: 3
  onPremisesSpec:
    enableAutomation: true
    storageClassName: fast
    osImageURL: https://images.example.com/debian-12.raw
    osDiskSize: 20Gi
    dataDiskSize: 200Gi
    nodeCPU: 4
    nodeMemory: 8Gi
    sshGatewayCPU: 1
    sshGatewayMemory: 2Gi
    cloudInitScriptRef:
      name: broker-cloud-init
      namespace: default
