apiVersion: v1
kind: Secret
metadata:
  name: storefront-login
stringData:
  username: storefront
  password: replace-this-password
---
apiVersion: clusterresources.instaclustr.com/v1beta1
kind: RedisUser
metadata:
  name: storefront
spec:
  secretRef:
    name: storefront-login
    namespace: default
  initialPermissions: standard
