apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/instance: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: {{ .Release.Name }}
        app.kubernetes.io/version: {{ .Chart.Version | quote }}
      annotations:
        simulator.strata.dev/delay: {{ .Values.startup | quote }}
    spec:
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
