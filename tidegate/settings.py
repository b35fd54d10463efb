"""What an installation can be told. Each field is a flag and a `TIDEGATE_*` variable."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    nats_url: str = "nats://127.0.0.1:4222"
    nats_secret_dir: str | None = None
    nats_creds: str | None = None
    nats_ca: str | None = None
    nats_cert: str | None = None
    nats_key: str | None = None
    kubeconfig: str | None = None
    prefix: str = "tidegate"
    replicas: int = 1
    window: float = 24 * 3600
    grace: float = 300
    max_log_bytes: float = 1 << 30
    all_kinds: bool = False
    watch_timeout: float = 30
    relist: float = 3600
    resync: float = 300
    concurrency: int = 32
    listen: str | None = None
    stuck_after: float = 30
