"""A gateway node: it forwards accepted rules in the kernel, and announces their VIPs over BGP."""
