groups:
  - name: tidegate
    rules:
      - alert: TidegateNoActiveReplica
        expr: >-
          absent(tidegate_role_active{role="watcher"} == 1) or absent(tidegate_role_active{role="router"} == 1)
          or absent(tidegate_role_active{role="worker"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "A watcher, router or worker is missing, so changes are not acted on."}
      - alert: TidegateRoleInTrouble
        expr: tidegate_role_trouble == 1 or tidegate_role_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A {{ $labels.role }} has a problem; `tidegate status` or its log names it."}
      - alert: TidegateLeaseFlapping
        expr: sum by (role) (increase(tidegate_lease_acquisitions_total[15m])) > 5
        labels: {severity: warning}
        annotations: {summary: "The active {{ $labels.role }} keeps changing."}
      - alert: TidegateKindNotSynced
        expr: max by (kind, state) (tidegate_kind_state{state=~"forbidden|unavailable"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.kind }} is {{ $labels.state }}, so whatever reads it is parked."}
      - alert: TidegateWorkerHasNoPods
        expr: max by (worker) (tidegate_worker_pods) == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "No pod runs the worker {{ $labels.worker }}."}
      - alert: TidegateBacklog
        expr: max by (worker) (tidegate_backlog_keys) > 100
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The worker {{ $labels.worker }} does not keep up."}
      - alert: TidegateLag
        expr: tidegate_log_lag_seconds > 10
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A {{ $labels.role }} reads the log late."}
      - alert: TidegateKeysFailing
        expr: max by (worker, reason) (tidegate_failing_keys) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Keys of {{ $labels.worker }} keep failing with {{ $labels.reason }}."}
      - alert: TidegateApiThrottled
        expr: sum(rate(tidegate_api_requests_total{code="429"}[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The API server is turning Tidegate's requests away."}
      - alert: TidegateBgpSessionDown
        expr: tidegate_bgp_session_up == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "A gateway node has no session with {{ $labels.peer }}."}
      - alert: TidegateNodeRulesFailed
        expr: tidegate_node_failed_rules > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "A gateway node cannot apply some rules."}
      - alert: TidegateNodeKeepsRepairing
        expr: increase(tidegate_node_repairs_total[30m]) > 3
        labels: {severity: warning}
        annotations: {summary: "Something on a gateway node keeps changing Tidegate's nftables table."}
