"""What tests share beside the fixtures of `tests/conftest.py`: builders, waiting, a proxy and the audit log."""
