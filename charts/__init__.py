"""Generates the parts of the Helm chart that follow from the code: `./dev chart`."""
