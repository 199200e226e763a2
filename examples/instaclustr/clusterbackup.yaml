apiVersion: clusterresources.instaclustr.com/v1beta1
kind: ClusterBackup
metadata:
  name: before-reindex
spec:
  clusterRef:
    name: catalogue
    clusterKind: OpenSearch
