"""Clients to copy. Run each as `python -m examples.<name>`."""
