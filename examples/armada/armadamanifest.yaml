apiVersion: armada.airshipit.org/v1alpha1
kind: ArmadaManifest
metadata:
  name: site
spec:
  release_prefix: site
  chart_groups: [shop]
  target_state: deployed
