"""The Grafana dashboard."""

from typing import Any


def _rate(metric: str, labels: str) -> str:
    return f"sum by ({labels}) (rate({metric}[$__rate_interval]))"


# Title, query, the labels of its legend, and unit.
_PANELS = (
    ("Active replicas", "sum by (role) (tidegate_role_active)", "role", "short"),
    ("Replicas in trouble", "sum by (role) (tidegate_role_trouble)", "role", "short"),
    ("Leases taken", "sum by (role) (increase(tidegate_lease_acquisitions_total[5m]))", "role", "short"),
    ("Events", _rate("tidegate_events_total", "kind"), "kind", "ops"),
    ("Lag behind the log", "max by (role) (tidegate_log_lag_seconds)", "role", "s"),
    ("Kinds not synced", 'max by (kind, state) (tidegate_kind_state{state!="synced"})', "kind state", "short"),
    ("Backlog", "max by (worker) (tidegate_backlog_keys)", "worker", "short"),
    ("Parked keys", "max by (worker, reason) (tidegate_parked_keys)", "worker reason", "short"),
    ("Failing keys", "max by (worker, reason) (tidegate_failing_keys)", "worker reason", "short"),
    ("Reconciles", _rate("tidegate_reconciles_total", "worker, outcome"), "worker outcome", "ops"),
    (
        "Reconcile time, p99",
        f"histogram_quantile(0.99, {_rate('tidegate_reconcile_seconds_bucket', 'worker, le')})",
        "worker",
        "s",
    ),
    ("API requests", _rate("tidegate_api_requests_total", "code"), "code", "reqps"),
    ("Stream size", "max by (stream) (tidegate_stream_bytes)", "stream", "bytes"),
    ("BGP sessions up", "sum by (peer) (tidegate_bgp_session_up)", "peer", "short"),
    ("Routes announced", "max by (instance) (tidegate_bgp_routes)", "instance", "short"),
    ("Connections, top rules", f"topk(10, {_rate('tidegate_rule_connections_total', 'rule')})", "rule", "cps"),
    ("Packets, top rules", f"topk(10, {_rate('tidegate_rule_packets_total', 'rule')})", "rule", "pps"),
    (
        "Bytes, top rules",
        f"topk(10, {_rate('tidegate_rule_bytes_total', 'rule, direction')})",
        "rule direction",
        "Bps",
    ),
)


def dashboard() -> dict[str, Any]:
    panels = [
        {
            "id": number + 1,
            "type": "timeseries",
            "title": title,
            "datasource": {"type": "prometheus", "uid": "${source}"},
            "gridPos": {"x": number % 3 * 8, "y": number // 3 * 8, "w": 8, "h": 8},
            "fieldConfig": {"defaults": {"unit": unit, "min": 0}, "overrides": []},
            "targets": [
                {"refId": "A", "expr": query, "legendFormat": " ".join(f"{{{{{each}}}}}" for each in legend.split())}
            ],
        }
        for number, (title, query, legend, unit) in enumerate(_PANELS)
    ]
    return {
        "uid": "tidegate",
        "title": "Tidegate",
        "schemaVersion": 39,
        "refresh": "30s",
        "time": {"from": "now-3h", "to": "now"},
        "templating": {"list": [{"name": "source", "type": "datasource", "query": "prometheus"}]},
        "panels": panels,
    }
