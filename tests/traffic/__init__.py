"""Tidegate as a whole, judged by objects and packets alone. A package, so that its installation ends with it."""
