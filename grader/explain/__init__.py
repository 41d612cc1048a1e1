"""Puts faults and rulings into words, as a Result. It runs no code."""
