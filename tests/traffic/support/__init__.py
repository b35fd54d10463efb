"""What the traffic tests share."""
