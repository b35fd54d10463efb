"""EVENTS and DECISIONS in, WORK out."""
