"""The pipeline's Prometheus metrics. A worker's own, in prometheus_client's default registry, are served with them."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60)

ROLE_READY = Gauge("tidegate_role_ready", "1 while the role is connected to NATS and has caught up.", ["role"])
ROLE_ACTIVE = Gauge("tidegate_role_active", "1 while it holds its lease, or needs none and works.", ["role"])
ROLE_TROUBLE = Gauge("tidegate_role_trouble", "1 while `tidegate status` shows a problem of this role.", ["role"])
INTERRUPTIONS = Counter("tidegate_role_interruptions", "Times that it had to connect to NATS again.", ["role"])
LEASES = Counter("tidegate_lease_acquisitions", "Times that it became the active replica.", ["role"])
LOG_SEQUENCE = Gauge("tidegate_log_sequence", "How far into EVENTS it has read or written.", ["role"])
LOG_LAG = Gauge("tidegate_log_lag_seconds", "How old the last events were when it read them; 0 if idle.", ["role"])
API_REQUESTS = Counter("tidegate_api_requests", "Requests to the API server, by status; 0 is no answer.", ["code"])
STREAM_BYTES = Gauge("tidegate_stream_bytes", "The size of a stream that this role compacts.", ["stream"])

EVENTS = Counter("tidegate_events", "Events published.", ["kind"])
KIND_STATE = Gauge("tidegate_kind_state", "1 for the state that a watched kind is in.", ["kind", "state"])

BACKLOG = Gauge("tidegate_backlog_keys", "Keys that wait for their turn.", ["worker"])
WORKING = Gauge("tidegate_working_keys", "Keys that are handed out.", ["worker"])
PARKED = Gauge("tidegate_parked_keys", "Keys that wait for something in the cluster.", ["worker", "reason"])
FAILING = Gauge("tidegate_failing_keys", "Keys whose last reconcile failed.", ["worker", "reason"])
PODS = Gauge("tidegate_worker_pods", "Live pods of the worker's current version.", ["worker"])

RECONCILES = Counter("tidegate_reconciles", "Reconciles, by outcome.", ["worker", "outcome"])
RECONCILE_SECONDS = Histogram(
    "tidegate_reconcile_seconds", "A reconcile with its writes.", ["worker"], buckets=_SECONDS
)
