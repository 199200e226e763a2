{{- /*
A finalizer that is there from the start saves Metacontroller a read and a write for each new object.
Under a selector, only Metacontroller knows which objects are whose, so it is left to do this itself.
*/}}
{{- $apiVersion := "" }}
{{- range list "v1beta1" "v1" }}
  {{- if $.Capabilities.APIVersions.Has (printf "admissionregistration.k8s.io/%s/MutatingAdmissionPolicy" .) }}
    {{- $apiVersion = printf "admissionregistration.k8s.io/%s" . }}
  {{- end }}
{{- end }}
{{- with .Values.controllers }}
{{- if and $apiVersion .install .finalizers .finalizersAtAdmission (not .selector) (not .shards) }}
{{- range (include "hawser.generated" $ | fromJson).controllers }}
{{- if .spec.hooks.finalize }}
{{- $parent := .spec.parentResource | default (first (.spec.resources | default list)) }}
{{- $finalizer := printf "metacontroller.io/%s-%s" (lower .kind) .metadata.name }}
---
apiVersion: {{ $apiVersion }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ .metadata.name }}
  labels: {{- include "hawser.labels" $ | nindent 4 }}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      - apiGroups: [{{ dir $parent.apiVersion }}]
        apiVersions: [{{ base $parent.apiVersion }}]
        resources: [{{ $parent.resource }}]
        operations: [CREATE]
  matchConditions:
    - name: has-no-finalizers
      expression: "!has(object.metadata.finalizers)"
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: '[JSONPatch{op: "add", path: "/metadata/finalizers", value: [{{ quote $finalizer }}]}]'
---
apiVersion: {{ $apiVersion }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ .metadata.name }}
  labels: {{- include "hawser.labels" $ | nindent 4 }}
spec:
  policyName: {{ .metadata.name }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
