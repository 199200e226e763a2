apiVersion: armada.airshipit.org/v1alpha1
kind: ArmadaChart
metadata:
  name: backend
spec:
  chart_name: web
  release: backend
  target_state: uninitialized # its group enables it
  source:
    type: local
    location: /charts # inside an --armada-chart-root
    subpath: web
  values:
    greeting: Hello from the backend
  wait:
    timeout: 300
