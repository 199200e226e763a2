# Three charts from three kinds of source, in order. Put your own addresses in.
apiVersion: armada.airshipit.org/v1alpha1
kind: ArmadaChartGroup
metadata:
  name: remote
spec:
  sequenced: true
  chart_group: [database, api, storefront]
---
apiVersion: armada.airshipit.org/v1alpha1
kind: ArmadaChart
metadata:
  name: database
spec:
  chart_name: postgresql
  release: database
  target_state: uninitialized
  source:
    type: helm
    location: https://charts.example.com
    version: 16.x
  values_from:
    - kind: Secret
      name: database
      values_key: password
      target_path: auth.password
---
apiVersion: armada.airshipit.org/v1alpha1
kind: ArmadaChart
metadata:
  name: api
spec:
  chart_name: api
  release: api
  target_state: uninitialized
  source:
    type: oci
    location: oci://registry.example.com/charts/api
    version: 2.4.1
    secret_ref:
      name: registry-login # kubectl create secret docker-registry ...
  crd_policy: update
  remediation:
    max_tries: 2
    rollback: true
---
apiVersion: armada.airshipit.org/v1alpha1
kind: ArmadaChart
metadata:
  name: storefront
spec:
  chart_name: storefront
  release: storefront
  target_state: uninitialized
  source:
    type: git
    location: https://git.example.com/shop/storefront.git
    reference: main
    subpath: chart
    secret_ref:
      name: git-login # username and password
