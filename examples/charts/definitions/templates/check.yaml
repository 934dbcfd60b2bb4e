apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-check
  annotations:
    helm.sh/hook: pre-install
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: {{ .Release.Name }}
      annotations:
        simulator.strata.dev/delay: {{ .Values.startup | quote }}
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: ["true"]
