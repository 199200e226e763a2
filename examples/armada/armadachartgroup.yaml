apiVersion: armada.airshipit.org/v1alpha1
kind: ArmadaChartGroup
metadata:
  name: shop
spec:
  description: The frontend starts once the backend is ready
  sequenced: true
  chart_group: [backend, frontend]
  target_state: uninitialized # its manifest enables it
