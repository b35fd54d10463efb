"""Announces VIPs through BIRD 2. `speaker.Speaker` is the way in."""
