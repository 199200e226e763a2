apiVersion: clusterresources.instaclustr.com/v1beta1
kind: NodeReload
metadata:
  name: new-timeout
spec:
  # The ids are in the PostgreSQL's status.dataCentres[].nodes.
  nodes:
    - nodeID: 00000000-0000-4000-8000-000000000001
    - nodeID: 00000000-0000-4000-8000-000000000002
