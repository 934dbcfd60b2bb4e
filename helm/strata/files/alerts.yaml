groups:
  - name: strata
    rules:
      - alert: StrataSchedulerDown
        expr: absent(leader_election_master_status{job="strata", name="strata-scheduler"} == 1)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No Strata scheduler is leading.
          description: Nothing is admitted, installed or upgraded. Running releases are not affected. Run `kubectl get pods -A -l app.kubernetes.io/name=strata`.
          runbook_url: "docs/troubleshooting.md#strataschedulerdown"
      - alert: StrataDeployerDown
        # A shard whose pods are all gone has no series, so look back for the leases that there were.
        expr: |
          max by (name) (max_over_time(leader_election_master_status{job="strata", name=~"strata-deployer.*"}[6h]))
            unless on (name) (leader_election_master_status{job="strata"} == 1)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No Strata deployer holds the lease {{ $labels.name }}.
          description: Its Apps are not deployed, and hold their layers once they change. Run `kubectl get pods -A -l app.kubernetes.io/name=strata`.
          runbook_url: "docs/troubleshooting.md#stratadeployerdown"

      # One series for each trouble, with its present root. It outlasts a lull of 2 minutes, as between two attempts,
      # and stays as it is for as long as no scheduler reports. Only its presence counts, not its value.
      - record: strata:cluster_trouble
        expr: |
          topk by (trouble, target_namespace, target_cluster, layer) (1,
            max by (trouble, target_namespace, target_cluster, layer, root_namespace, root_app, root_reason) (
              strata_cluster_trouble or 0 * last_over_time(strata_cluster_trouble[2m])))
          or on (trouble, target_namespace, target_cluster, layer)
            (strata:cluster_trouble unless on () strata_cluster_troubles_omitted)

      # The root is looked up for the description. As a label, it would make a new alert each time that it changed.
      - alert: StrataClustersDegraded
        expr: group by (trouble, target_namespace, target_cluster, layer) (strata:cluster_trouble{trouble="Degraded"})
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The layer {{ $labels.layer }} of the cluster {{ $labels.target_namespace }}/{{ $labels.target_cluster }} is degraded.
          description: &root >-
            {{ $layer := "" }}{{ with $labels.layer }}{{ $layer = printf ", layer=%q" . }}{{ end -}}
            {{ with printf "strata:cluster_trouble{trouble=%q, target_namespace=%q, target_cluster=%q%s}"
            $labels.trouble $labels.target_namespace $labels.target_cluster $layer | query }}{{ with (first .).Labels -}}
            At the root, in the layer {{ .layer }}: {{ if .root_app }}{{ .root_app }} is {{ .root_reason }}{{ else }}no App (cause: {{ .root_reason }}){{ end }}.
            Run `strata {{ if .root_namespace }}why {{ .root_app }} -n {{ .root_namespace }}
            {{- else }}status {{ .target_cluster }} -n {{ .target_namespace }}{{ end }}`.
            {{- end }}{{ else }}Run `strata status {{ $labels.target_cluster }} -n {{ $labels.target_namespace }}`.{{ end }}
          runbook_url: "docs/troubleshooting.md#strataclustersdegraded"
      - alert: StrataClustersUnobserved
        # The layer is only that of one App that cannot be seen, so it is no label either.
        expr: group by (trouble, target_namespace, target_cluster) (strata:cluster_trouble{trouble="Unobserved"})
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The cluster {{ $labels.target_namespace }}/{{ $labels.target_cluster }} cannot be seen.
          description: *root
          runbook_url: "docs/troubleshooting.md#strataclustersunobserved"
      - alert: StrataClustersStalled
        expr: group by (trouble, target_namespace, target_cluster, layer) (strata:cluster_trouble{trouble="Stalled"})
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The cluster {{ $labels.target_namespace }}/{{ $labels.target_cluster }} is stalled at the layer {{ $labels.layer }}.
          description: *root
          runbook_url: "docs/troubleshooting.md#strataclustersstalled"
      - alert: StrataLayerHeldForHours
        expr: group by (trouble, target_namespace, target_cluster, layer) (strata:cluster_trouble{trouble="HeldForHours"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The layer {{ $labels.layer }} of the cluster {{ $labels.target_namespace }}/{{ $labels.target_cluster }} has held changes for over 2 hours.
          description: *root
          runbook_url: "docs/troubleshooting.md#stratalayerheldforhours"
      - alert: StrataAppsInTrouble
        expr: group by (trouble, target_namespace, target_cluster, layer) (strata:cluster_trouble{trouble="Failing"})
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: An App of the layer {{ $labels.layer }} cannot be deployed to the cluster {{ $labels.target_namespace }}/{{ $labels.target_cluster }}.
          description: *root
          runbook_url: "docs/troubleshooting.md#strataappsintrouble"
      - alert: StrataAlertsOmitted
        expr: max by (trouble) (max_over_time(strata_cluster_troubles_omitted[3m])) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} more cases of the trouble {{ $labels.trouble }} have no alert of their own."
          description: So many clusters are in trouble that there is probably a common cause. Run `strata status -A`.
          runbook_url: "docs/troubleshooting.md#strataalertsomitted"

      - alert: StrataAppSetProblems
        expr: max by (appset) (max_over_time(strata_appset_problems[3m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The AppSet {{ $labels.appset }} has {{ $value }} problems.
          description: Some clusters lack its Apps, or its last edit. Its status names each cluster and App. Run `kubectl describe appset {{ $labels.appset }}`.
          runbook_url: "docs/troubleshooting.md#strataappsetproblems"
      - alert: StrataOperationsFailing
        expr: |
          sum by (backend, operation) (rate(strata_operation_failures_total[15m]))
            / sum by (backend, operation) (rate(strata_operation_duration_seconds_count[15m])) > 0.5
          and sum by (backend, operation) (increase(strata_operation_failures_total[15m])) > 20
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.operation }} operations on {{ $labels.backend }} fail."
          description: This is more than one App's retries. Look for a common cause, such as a repository or an admission webhook. Run `strata status -A`.
          runbook_url: "docs/troubleshooting.md#strataoperationsfailing"
      - alert: StrataHandoffSlow
        expr: histogram_quantile(0.9, sum by (le) (rate(strata_handoff_duration_seconds_bucket[15m]))) > 2
        for: 30m
        labels:
          severity: info
        annotations:
          summary: Handing over from one layer to the next takes {{ $value | humanizeDuration }}.
          description: The scheduler is short of CPU, or the API server is slow or throttling it. Run `kubectl top pods -A -l app.kubernetes.io/name=strata`.
          runbook_url: "docs/troubleshooting.md#stratahandoffslow"
