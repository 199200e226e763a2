apiVersion: hawser.dev/v1alpha1
kind: GlobalParameter
metadata:
  name: mqtt-ports
spec:
  name: mqtt_port_to_vhost_mapping
  value:
    '1883': shop
  rabbitmqClusterReference:
    connectionSecret:
      name: rabbitmq
