apiVersion: v1
kind: Service
metadata:
  name: {{ include "quaycast.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "quaycast.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "quaycast.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
---
# Every pod, ready or not: the metrics of an unready worker are the ones that say why.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "quaycast.name" . }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "quaycast.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "quaycast.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
