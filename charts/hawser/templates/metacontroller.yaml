{{- if .Values.metacontroller.bundled }}
{{- $values := .Values.metacontroller }}
{{- range list "namespace" "serviceAccount" }}
  {{- if ne (get $values .) "metacontroller" }}
    {{- fail (printf "metacontroller.%s names a Metacontroller of your own, so it does not go with metacontroller.bundled" .) }}
  {{- end }}
{{- end }}
{{- $shards := keys (.Values.controllers.shards | default (dict "" "")) | sortAlpha }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: hawser-metacontroller
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hawser.labels" . | nindent 4 }}
{{- range $shard := $shards }}
{{- $name := trimSuffix "-" (printf "hawser-metacontroller-%s" $shard) }}
{{- $selector := dict "app.kubernetes.io/name" $name "app.kubernetes.io/instance" $.Release.Name }}
{{- $labels := merge (dict "app.kubernetes.io/component" "metacontroller") $selector (omit (include "hawser.labels" $ | fromYaml) "app.kubernetes.io/version") }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- toYaml $labels | nindent 8 }}
    spec:
      serviceAccountName: hawser-metacontroller
      securityContext: {{- include "hawser.podSecurityContext" $ | nindent 8 }}
      containers:
        - name: metacontroller
          image: {{ include "hawser.image" $values.image | quote }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          command: [/usr/bin/metacontroller]
          args:
            # The defaults allow 5 API requests a second, which is about one new object a second.
            - --client-go-qps=2000
            - --client-go-burst=4000
            - --workers=20
            - --discovery-interval=20s
            - --cache-flush-interval=24h
            - --health-probe-bind-address=:8081
            # Its most verbose levels log whole hook requests, and those hold Secrets.
            - --zap-log-level=error
            - --leader-election
            - --leader-election-id={{ $name }}
            # Its role would not do for anyone else's controllers.
            - --target-label-selector=app.kubernetes.io/part-of=hawser{{ with $shard }},hawser.dev/shard={{ . }}{{ end }}
          ports:
            - { name: probes, containerPort: 8081 }
            - { name: metrics, containerPort: 9999 }
          readinessProbe:
            httpGet: { path: /readyz, port: probes }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: probes }
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{- toYaml $values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- toYaml $selector | nindent 14 }}
      {{- range list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
      {{- if get $.Values . }}
      {{- pick $.Values . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- if gt (int $values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
{{- end }}
{{- end }}
{{- end }}
