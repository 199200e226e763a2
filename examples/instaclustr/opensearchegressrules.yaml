apiVersion: clusterresources.instaclustr.com/v1beta1
kind: OpenSearchEgressRules
metadata:
  name: alerts
spec:
  clusterRef:
    name: catalogue
  source: NOTIFICATIONS
  openSearchBindingId: alerts-channel
  type: SLACK
