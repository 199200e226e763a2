apiVersion: v1
kind: Secret
metadata:
  name: indexer-login
stringData:
  username: indexer
  password: replace-this-password
---
apiVersion: clusterresources.instaclustr.com/v1beta1
kind: OpenSearchUser
metadata:
  name: indexer
spec:
  secretRef:
    name: indexer-login
    namespace: default
