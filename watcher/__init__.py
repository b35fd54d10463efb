"""Kubernetes in, EVENTS out."""
