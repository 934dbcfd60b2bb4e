apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: cni
spec:
  selector:
    matchLabels: {app: cni}
  template:
    metadata:
      labels: {app: cni, version: {{ .Chart.Version }}}
    spec:
      hostNetwork: true
      tolerations: [{operator: Exists}]
      containers:
        - name: main
          image: localhost/strata-e2e:1
          command: [sh, -ec]
          args:
            - |
              trap 'rm -f /host/config/10-e2e.conflist; exit' TERM
              {{- if .Values.install }}
              cp -f /cni/* /host/bin
              echo '{"cniVersion": "0.4.0", "name": "e2e", "plugins": [{"type": "bridge", "isGateway": true, "hairpinMode": true,
                "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}' >/host/config/new
              mv /host/config/new /host/config/10-e2e.conflist
              {{- end }}
              touch /ready
              sleep 86400 & wait
          readinessProbe:
            exec: {command: [test, -e, /ready]}
            periodSeconds: 1
          volumeMounts:
            - {name: bin, mountPath: /host/bin}
            - {name: config, mountPath: /host/config}
      volumes:
        - {name: bin, hostPath: {path: /opt/cni/bin, type: DirectoryOrCreate}}
        - {name: config, hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}}
