apiVersion: v1
kind: Secret
metadata:
  name: profile-service-login
stringData:
  username: profiles
  password: replace-this-password
---
apiVersion: clusterresources.instaclustr.com/v1beta1
kind: CassandraUser
metadata:
  name: profile-service
spec:
  secretRef:
    name: profile-service-login
    namespace: default
