# Under --armada-v1, on the CRD of airshipit/armada-operator. armada-go writes these.
apiVersion: armada.airshipit.org/v1
kind: ArmadaChart
metadata:
  name: airship-keystone # the release's name
data:
  chart_name: keystone
  release: keystone
  source:
    location: https://charts.example.com/keystone-0.3.5.tgz
  upgrade:
    pre:
      delete:
        - type: job
          labels:
            release_group: airship-keystone
  wait:
    timeout: 600
    labels:
      release_group: airship-keystone
  values:
    pod:
      replicas:
        api: 2
