"""An installation, and a tenant of it."""
