"""Looking into an installation from outside."""
