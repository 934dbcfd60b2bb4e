apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  # No replicas: the field is the autoscaler's, and an upgrade would put back a number written here.
  selector:
    matchLabels:
      app.kubernetes.io/instance: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: {{ .Release.Name }}
    spec:
      containers:
        - name: shop
          image: {{ .Values.image | quote }}
          args: {{ toJson .Values.args }}
          resources:
            requests:
              cpu: {{ .Values.cpu }}
