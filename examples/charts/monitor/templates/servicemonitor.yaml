apiVersion: monitoring.example.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    app.kubernetes.io/instance: {{ .Release.Name | trimSuffix "-servicemonitors" }}
