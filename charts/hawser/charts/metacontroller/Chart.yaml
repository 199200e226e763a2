# Helm must know a kind before it installs any object of it, which only a crds/ folder achieves, and only a
# subchart makes that folder conditional. The rest of the bundled Metacontroller is in the parent's templates.
apiVersion: v2
name: metacontroller
description: The CRDs of the Metacontroller that Hawser's chart can bring along
version: 0.1.0
