"""The debugging commands, as someone on call uses them."""
