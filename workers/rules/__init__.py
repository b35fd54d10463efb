"""NetworkRules: whether each is accepted, and which node is its primary."""
