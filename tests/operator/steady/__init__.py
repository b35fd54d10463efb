"""Tests that share one installation, which runs under the accounts that `tidegate rbac` prints."""
