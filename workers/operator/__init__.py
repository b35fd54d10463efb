"""The operator: one GatewayAPI object gives an installation that repairs itself. Each part is a worker of its own."""
