"""The built-in workers, by family. They use the public SDK alone."""
