apiVersion: clusterresources.instaclustr.com/v1beta1
kind: ExclusionWindow
metadata:
  name: friday-evening
spec:
  clusterRef:
    name: orders
    clusterKind: Kafka
  dayOfWeek: FRIDAY
  startHour: 16
  durationInHours: 8
