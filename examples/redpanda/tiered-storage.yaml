# Tiered storage on a cluster whose Admin API wants mutual TLS and a superuser.
# The Secrets warehouse-ca (ca.crt) and warehouse-client (tls.crt, tls.key) come from your certificate issuer.
apiVersion: v1
kind: Secret
metadata:
  name: warehouse-admin
stringData:
  username: hawser
  password: replace-this-password
---
apiVersion: v1
kind: Secret
metadata:
  name: warehouse-bucket
stringData:
  id: replace-this-key-id
  key: replace-this-key
---
apiVersion: hawser.dev/v1alpha1
kind: RedpandaConfig
metadata:
  name: warehouse
spec:
  adminUrls:
    - https://warehouse-0.warehouse.streaming:9644
  credentialsSecretRef:
    name: warehouse-admin
  tls:
    caSecretRef:
      name: warehouse-ca
    clientCertSecretRef:
      name: warehouse-client
  properties:
    cloud_storage_enabled: true
    cloud_storage_region: eu-west-1
    cloud_storage_bucket: warehouse-segments
  secretProperties:
    cloud_storage_access_key: { name: warehouse-bucket, key: id }
    cloud_storage_secret_key: { name: warehouse-bucket, key: key }
