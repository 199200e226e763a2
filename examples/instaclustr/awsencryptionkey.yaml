apiVersion: clusterresources.instaclustr.com/v1beta1
kind: AWSEncryptionKey
metadata:
  name: disks
spec:
  alias: disks
  arn: arn:aws:kms:us-east-1:123456789012:key/00000000-0000-4000-8000-000000000002
