# Alertmanager's configuration for sending Strata's alerts to a chat. See docs/monitoring.md.
route:
  receiver: everything-else
  routes:
    - matchers: ['alertname =~ "Strata.+"']
      receiver: strata-chat
      # One bad chart on every cluster is then one message.
      group_by: [alertname]

inhibit_rules:
  - source_matchers: ['alertname = "StrataLayerHeldForHours"']
    target_matchers: ['alertname = "StrataClustersStalled"']
    equal: [target_namespace, target_cluster, layer]

receivers:
  - name: everything-else
  - name: strata-chat
    slack_configs:
      # The file holds the URL of an incoming webhook, which is a secret.
      - api_url_file: /etc/alertmanager/secrets/strata-chat/url
        send_resolved: true
        title: '[{{ .Status | toUpper }}{{ with .Alerts.Firing }}:{{ len . }}{{ end }}] {{ .CommonLabels.alertname }}'
        text: |-
          {{ range $i, $alert := .Alerts.Firing }}{{ if lt $i 10 }}{{ .Annotations.summary }} {{ .Annotations.description }}
          {{ else if eq $i 10 }}There are more. Run `strata status -A`.
          {{ end }}{{ end -}}
          {{ range $i, $alert := .Alerts.Resolved }}{{ if lt $i 10 }}Resolved: {{ .Annotations.summary }}
          {{ end }}{{ end -}}
          Runbook: {{ .CommonAnnotations.runbook_url }}
