apiVersion: clusterresources.instaclustr.com/v1beta1
kind: MaintenanceEvents
metadata:
  name: after-the-sale
spec:
  maintenanceEventsReschedule:
    # The id is in the cluster's status.maintenanceEvents.
    - maintenanceEventId: 00000000-0000-4000-8000-00000000000e
      scheduledStartTime: '2030-03-09T04:30:00Z'
