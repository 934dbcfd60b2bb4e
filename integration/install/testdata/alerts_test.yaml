# For `promtool test rules`. The labels namespace, cluster and pod are those that Prometheus attaches.
rule_files: [../../../helm/strata/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: each trouble fires after its time, names its root, and ends
    interval: 1m
    input_series:
      - series: strata_cluster_troubles_omitted{trouble="Degraded", pod="a"}
        values: 0x30
      - series: strata_cluster_trouble{trouble="Degraded", target_namespace="org", target_cluster="prod", layer="core", root_namespace="org", root_app="prod-cni", root_reason="Unhealthy", namespace="strata-system", cluster="management", pod="a"}
        values: 1x20 stale
      - series: strata_cluster_trouble{trouble="Unobserved", target_namespace="org", target_cluster="far", layer="core", root_namespace="org", root_app="helmrelease/cni", root_reason="Unobserved", pod="a"}
        values: 1x20 stale
      - series: strata_cluster_trouble{trouble="Stalled", target_namespace="org", target_cluster="new", layer="core", root_app="cert-manager", root_reason="Missing", pod="a"}
        values: 1x20 stale
      - series: strata_cluster_trouble{trouble="HeldForHours", target_namespace="org", target_cluster="old", layer="defaults", root_reason="Resource", pod="a"}
        values: 1x20 stale
      - series: strata_cluster_trouble{trouble="Failing", target_namespace="org", target_cluster="prod", layer="customer", root_namespace="team", root_app="shop", root_reason="Invalid", pod="a"}
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 4m, alertname: StrataClustersDegraded}
      - eval_time: 5m
        alertname: StrataClustersDegraded
        exp_alerts:
          - exp_labels: {severity: warning, trouble: Degraded, target_namespace: org, target_cluster: prod, layer: core}
            exp_annotations:
              summary: The layer core of the cluster org/prod is degraded.
              description: "At the root, in the layer core: prod-cni is Unhealthy. Run `strata why prod-cni -n org`."
              runbook_url: docs/troubleshooting.md#strataclustersdegraded
      - {eval_time: 14m, alertname: StrataClustersUnobserved}
      - eval_time: 15m
        alertname: StrataClustersUnobserved
        exp_alerts:
          - exp_labels: {severity: warning, trouble: Unobserved, target_namespace: org, target_cluster: far}
            exp_annotations:
              summary: The cluster org/far cannot be seen.
              description: "At the root, in the layer core: helmrelease/cni is Unobserved. Run `strata why helmrelease/cni -n org`."
              runbook_url: docs/troubleshooting.md#strataclustersunobserved
      - {eval_time: 4m, alertname: StrataClustersStalled}
      - eval_time: 5m
        alertname: StrataClustersStalled
        exp_alerts:
          - exp_labels: {severity: warning, trouble: Stalled, target_namespace: org, target_cluster: new, layer: core}
            exp_annotations:
              summary: The cluster org/new is stalled at the layer core.
              description: "At the root, in the layer core: cert-manager is Missing. Run `strata status new -n org`."
              runbook_url: docs/troubleshooting.md#strataclustersstalled
      - {eval_time: 4m, alertname: StrataLayerHeldForHours}
      - eval_time: 5m
        alertname: StrataLayerHeldForHours
        exp_alerts:
          - exp_labels: {severity: critical, trouble: HeldForHours, target_namespace: org, target_cluster: old, layer: defaults}
            exp_annotations:
              summary: The layer defaults of the cluster org/old has held changes for over 2 hours.
              description: "At the root, in the layer defaults: no App (cause: Resource). Run `strata status old -n org`."
              runbook_url: docs/troubleshooting.md#stratalayerheldforhours
      - {eval_time: 14m, alertname: StrataAppsInTrouble}
      - eval_time: 15m
        alertname: StrataAppsInTrouble
        exp_alerts:
          - exp_labels: {severity: warning, trouble: Failing, target_namespace: org, target_cluster: prod, layer: customer}
            exp_annotations:
              summary: An App of the layer customer cannot be deployed to the cluster org/prod.
              description: "At the root, in the layer customer: shop is Invalid. Run `strata why shop -n team`."
              runbook_url: docs/troubleshooting.md#strataappsintrouble
    promql_expr_test:
      - {eval_time: 23m, expr: 'ALERTS{trouble!=""}'}

  - name: another root, another reason, a lull and 10 minutes without a leader neither reset an alert nor end it
    interval: 1m
    input_series:
      - series: strata_cluster_troubles_omitted{trouble="Failing", pod="a"}
        values: 0x7 stale
      - series: strata_cluster_troubles_omitted{trouble="Failing", pod="b"}
        values: _x18 0x12
      - series: strata_cluster_trouble{trouble="Failing", target_namespace="org", target_cluster="prod", layer="core", root_namespace="org", root_app="cni", root_reason="Failed", pod="a"}
        values: 1 1 stale _ _ _ _ 1 stale
      - series: strata_cluster_trouble{trouble="Failing", target_namespace="org", target_cluster="prod", layer="core", root_namespace="org", root_app="cni", root_reason="Invalid", pod="a"}
        values: _ _ 1 stale
      - series: strata_cluster_trouble{trouble="Failing", target_namespace="org", target_cluster="prod", layer="core", root_namespace="org", root_app="dns", root_reason="Failed", pod="a"}
        values: _ _ _ _ 1 stale
      - series: strata_cluster_trouble{trouble="Failing", target_namespace="org", target_cluster="prod", layer="core", root_namespace="org", root_app="dns", root_reason="Failed", pod="b"}
        values: _x18 1 1 stale
      - series: strata_cluster_trouble{trouble="Failing", target_namespace="org", target_cluster="prod", layer="core", root_namespace="org", root_app="proxy", root_reason="RolledBack", pod="b"}
        values: _x20 1 stale
    alert_rule_test:
      - eval_time: 15m
        alertname: StrataAppsInTrouble
        exp_alerts:
          - exp_labels: &failing {severity: warning, trouble: Failing, target_namespace: org, target_cluster: prod, layer: core}
            exp_annotations:
              summary: An App of the layer core cannot be deployed to the cluster org/prod.
              description: "At the root, in the layer core: cni is Failed. Run `strata why cni -n org`."
              runbook_url: docs/troubleshooting.md#strataappsintrouble
      - eval_time: 20m
        alertname: StrataAppsInTrouble
        exp_alerts:
          - exp_labels: *failing
            exp_annotations:
              summary: An App of the layer core cannot be deployed to the cluster org/prod.
              description: "At the root, in the layer core: proxy is RolledBack. Run `strata why proxy -n org`."
              runbook_url: docs/troubleshooting.md#strataappsintrouble
      - {eval_time: 23m, alertname: StrataAppsInTrouble}

  - name: a brief trouble fires nothing, and each layer has its own root
    interval: 1m
    input_series:
      - series: strata_cluster_troubles_omitted{trouble="Degraded"}
        values: 0x10
      - series: strata_cluster_trouble{trouble="Degraded", target_namespace="org", target_cluster="prod", layer="core", root_namespace="org", root_app="cni", root_reason="Unhealthy"}
        values: 1 1 stale _ _ 1x5
      - series: strata_cluster_trouble{trouble="Degraded", target_namespace="org", target_cluster="prod", layer="defaults", root_namespace="org", root_app="logs", root_reason="ReleaseGone"}
        values: 1x10
    alert_rule_test:
      - eval_time: 5m
        alertname: StrataClustersDegraded
        exp_alerts:
          - exp_labels: {severity: warning, trouble: Degraded, target_namespace: org, target_cluster: prod, layer: defaults}
            exp_annotations:
              summary: The layer defaults of the cluster org/prod is degraded.
              description: "At the root, in the layer defaults: logs is ReleaseGone. Run `strata why logs -n org`."
              runbook_url: docs/troubleshooting.md#strataclustersdegraded

  - name: what the cap leaves out, across a change of leader
    interval: 1m
    input_series:
      - series: strata_cluster_troubles_omitted{trouble="Stalled", pod="a"}
        values: 0 140 140 stale
      - series: strata_cluster_troubles_omitted{trouble="Stalled", pod="b"}
        values: _x5 140 140 0x5
    alert_rule_test:
      - {eval_time: 5m, alertname: StrataAlertsOmitted}
      - eval_time: 6m
        alertname: StrataAlertsOmitted
        exp_alerts:
          - exp_labels: {severity: warning, trouble: Stalled}
            exp_annotations:
              summary: 140 more cases of the trouble Stalled have no alert of their own.
              description: So many clusters are in trouble that there is probably a common cause. Run `strata status -A`.
              runbook_url: docs/troubleshooting.md#strataalertsomitted
      - {eval_time: 10m, alertname: StrataAlertsOmitted}

  - name: leases that lose their holder
    interval: 1m
    input_series:
      - series: leader_election_master_status{job="strata", name="strata-scheduler"}
        values: 1x9 0x10
      - series: leader_election_master_status{job="strata", name="strata-deployer"}
        values: 1x20
      - series: leader_election_master_status{job="strata", name="strata-deployer-eu"}
        values: 1x9 stale
    alert_rule_test:
      - {eval_time: 14m, alertname: StrataSchedulerDown}
      - eval_time: 15m
        alertname: StrataSchedulerDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No Strata scheduler is leading.
              description: Nothing is admitted, installed or upgraded. Running releases are not affected. Run `kubectl get pods -A -l app.kubernetes.io/name=strata`.
              runbook_url: docs/troubleshooting.md#strataschedulerdown
      - {eval_time: 14m, alertname: StrataDeployerDown}
      - eval_time: 15m
        alertname: StrataDeployerDown
        exp_alerts:
          - exp_labels: {severity: critical, name: strata-deployer-eu}
            exp_annotations:
              summary: No Strata deployer holds the lease strata-deployer-eu.
              description: Its Apps are not deployed, and hold their layers once they change. Run `kubectl get pods -A -l app.kubernetes.io/name=strata`.
              runbook_url: docs/troubleshooting.md#stratadeployerdown

  - name: many upgrades fail, and one App's installs
    interval: 1m
    input_series:
      - series: strata_operation_failures_total{backend="helm", operation="upgrade"}
        values: 0+3x30
      - series: strata_operation_duration_seconds_count{backend="helm", operation="upgrade"}
        values: 0+4x30
      - series: strata_operation_failures_total{backend="helm", operation="install"}
        values: 0+1x30
      - series: strata_operation_duration_seconds_count{backend="helm", operation="install"}
        values: 0+1x30
    alert_rule_test:
      - {eval_time: 15m, alertname: StrataOperationsFailing}
      - eval_time: 30m
        alertname: StrataOperationsFailing
        exp_alerts:
          - exp_labels: {severity: warning, backend: helm, operation: upgrade}
            exp_annotations:
              summary: 75% of upgrade operations on helm fail.
              description: This is more than one App's retries. Look for a common cause, such as a repository or an admission webhook. Run `strata status -A`.
              runbook_url: docs/troubleshooting.md#strataoperationsfailing

  - name: hand-offs are slow, and then fast
    interval: 1m
    input_series:
      - series: strata_handoff_duration_seconds_bucket{le="1"}
        values: 0x35 0+100x20
      - series: strata_handoff_duration_seconds_bucket{le="11"}
        values: 0+1x35 36+100x20
      - series: strata_handoff_duration_seconds_bucket{le="+Inf"}
        values: 0+1x35 36+100x20
    alert_rule_test:
      - eval_time: 35m
        alertname: StrataHandoffSlow
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: Handing over from one layer to the next takes 10s.
              description: The scheduler is short of CPU, or the API server is slow or throttling it. Run `kubectl top pods -A -l app.kubernetes.io/name=strata`.
              runbook_url: docs/troubleshooting.md#stratahandoffslow
      - {eval_time: 50m, alertname: StrataHandoffSlow}

  - name: one AppSet has problems until they are mended, and another has none
    interval: 1m
    input_series:
      - series: strata_appset_problems{appset="default-apps"}
        values: 2x20 0x10
      - series: strata_appset_problems{appset="monitoring"}
        values: 0x30
    alert_rule_test:
      - {eval_time: 14m, alertname: StrataAppSetProblems}
      - eval_time: 15m
        alertname: StrataAppSetProblems
        exp_alerts:
          - exp_labels: {severity: warning, appset: default-apps}
            exp_annotations:
              summary: The AppSet default-apps has 2 problems.
              description: Some clusters lack its Apps, or its last edit. Its status names each cluster and App. Run `kubectl describe appset default-apps`.
              runbook_url: docs/troubleshooting.md#strataappsetproblems
      - {eval_time: 25m, alertname: StrataAppSetProblems}
