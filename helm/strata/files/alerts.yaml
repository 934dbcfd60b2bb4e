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
          description: Nothing is admitted, installed or upgraded. Running releases are not affected.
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
          description: Its Apps are not deployed, and hold their layers once they change.
      - alert: StrataClustersDegraded
        expr: max(strata_clusters_degraded) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} clusters are degraded."
          description: An App that was Deployed is not Healthy, and holds changes in later layers. `strata status -A` names it.
      - alert: StrataClustersUnobserved
        expr: max(strata_clusters_unobserved) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} clusters cannot be seen."
          description: Their health is not known. `strata status -A` gives the error.
      - alert: StrataAppsUnhealthy
        expr: max by (layer) (strata_apps_unhealthy) > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "{{ $value }} Apps in the layer {{ $labels.layer }} are not Healthy."
          description: "`strata status -A` lists their clusters, and `strata why APP` names the object."
      - alert: StrataClustersStalled
        expr: max(strata_clusters_stalled) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} clusters are stalled."
          description: A layer has held something for longer than --stall-after. `strata status -A` shows where.
      - alert: StrataLayerHeldForHours
        expr: time() - min by (layer) (strata_layer_held_since_timestamp_seconds > 0) > 2 * 3600
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The layer {{ $labels.layer }} has held later ones for {{ $value | humanizeDuration }}.
          description: No change in a later layer reaches that cluster. `strata why APP` names the cause.
      - alert: StrataAppsInTrouble
        expr: max by (layer, reason) (strata_apps{reason=~"Failed|Invalid|Conflict|RolledBack"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} Apps in the layer {{ $labels.layer }} are {{ $labels.reason }}."
          description: "`kubectl get apps -A` lists them, and `strata why APP` gives the error."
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
          description: This is more than one App's retries. Look for a common cause, such as a repository or an admission webhook.
      - alert: StrataHandoffSlow
        expr: histogram_quantile(0.9, sum by (le) (rate(strata_handoff_duration_seconds_bucket[15m]))) > 2
        for: 30m
        labels:
          severity: info
        annotations:
          summary: Handing over from one layer to the next takes {{ $value | humanizeDuration }}.
          description: The scheduler is short of CPU, or the API server is slow or throttling it.
