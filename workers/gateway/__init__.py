"""Gateway API: classes, configurations, Gateways and routes become NetworkRules."""
