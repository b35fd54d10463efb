"""What a worker's author sees: declarations, tracked reads, and a way to say what should be. No I/O."""
