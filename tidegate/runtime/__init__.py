"""Runs workers: reconcile on a snapshot, plan the differences, write them, record the decision."""
