# Helm acts as this ServiceAccount, so a chart can create what it may and no more.
# It always needs Secrets, where Helm keeps its records.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: armada-deployer
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: armada-deployer
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: edit
subjects:
  - kind: ServiceAccount
    name: armada-deployer
