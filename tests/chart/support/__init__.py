"""Runs what the chart renders, with no kubelet."""
