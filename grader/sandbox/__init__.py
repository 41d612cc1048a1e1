"""Runs untrusted code and brings back observations."""
