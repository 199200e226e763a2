apiVersion: apps/v1
kind: Deployment
metadata:
  name: hawser
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hawser.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels: {{- include "hawser.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "hawser.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: hawser
      # The variables of a Service named hawser would read as settings.
      enableServiceLinks: false
      # A billed create is given a minute to answer, and its id is recorded before the process ends.
      terminationGracePeriodSeconds: 90
      securityContext: {{- include "hawser.podSecurityContext" . | nindent 8 }}
      containers:
        - name: hawser
          image: {{ include "hawser.image" (merge (deepCopy .Values.image) (dict "tag" .Chart.AppVersion)) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --listen=:8443
            - --probe-listen=:8081
            - --namespace={{ .Release.Namespace }}
            - --providers={{ include "hawser.providers" . }}
            {{- if ne (int .Values.intervalSeconds) 60 }}
            - --interval={{ int .Values.intervalSeconds }}s
            {{- end }}
            - --log-level={{ .Values.logLevel }}
            - --default-deletion-policy={{ .Values.defaultDeletionPolicy }}
            {{- with .Values.defaultDriftPolicy }}
            - --default-drift-policy={{ . }}
            {{- end }}
            {{- with .Values.clusterDomain }}
            - {{ printf "--cluster-domain=%s" . | quote }}
            {{- end }}
            {{- if .Values.caBundleConfigMap }}
            - --ca-file=/etc/hawser/roots/ca.crt
            {{- end }}
            - --token-file=/etc/hawser/token/token,/etc/hawser/token/other-tokens
            - --tls-cert=/etc/hawser/tls/tls.crt
            - --tls-key=/etc/hawser/tls/tls.key
            {{- if include "hawser.bootstraps" . }}
            - --bootstrap-secret=hawser-hook
            - --bootstrap-host={{ (include "hawser.hookUrl" . | urlParse).hostname }}
            {{- end }}
            {{- range .Values.providers }}
            {{- if .enabled }}
            {{- range $flag, $value := .settings }}
            {{- if kindIs "slice" $value }}
            - {{ printf "--%s=%s" $flag (join "," $value) | quote }}
            {{- else if not (kindIs "bool" $value) }}
            - {{ printf "--%s=%v" $flag $value | quote }}
            {{- else if $value }}
            - --{{ $flag }}
            {{- end }}
            {{- end }}
            {{- end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.env }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with .Values.envFrom }}
          envFrom: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: hooks
              containerPort: 8443
            - name: probes
              containerPort: 8081
          readinessProbe:
            httpGet: { path: /readyz, port: probes }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: probes }
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Lets the Service stop sending calls before the port closes.
            preStop:
              sleep: { seconds: 5 }
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: token, mountPath: /etc/hawser/token, readOnly: true }
            - { name: tls, mountPath: /etc/hawser/tls, readOnly: true }
            - { name: tmp, mountPath: /tmp }
            {{- if .Values.caBundleConfigMap }}
            - { name: roots, mountPath: /etc/hawser/roots, readOnly: true }
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        # With the default mode, so that any user id can read them, with an fsGroup or without.
        - name: token
          secret: { secretName: {{ include "hawser.tokenSecret" . | quote }} }
        - name: tls
          secret: { secretName: {{ include "hawser.tlsSecret" . | quote }} }
        - name: tmp
          # Hawser keeps chart sources and Helm's runs under 2 GiB. Past this, the Pod would be evicted.
          emptyDir: { sizeLimit: 3Gi }
        {{- with .Values.caBundleConfigMap }}
        - name: roots
          configMap: { name: {{ quote . }} }
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "hawser.selector" . | nindent 14 }}
      {{- range list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- if get $.Values . }}
      {{- pick $.Values . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hawser
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hawser.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "hawser.selector" . | nindent 6 }}
{{- end }}
