"""Runs a submission: observes it, searches for mends and proves them."""
