greeting: Hello
image: nginx:1.27-alpine
replicas: 1
