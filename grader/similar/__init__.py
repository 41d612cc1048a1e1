"""Finds similar work in a class: text -> clues -> scored pairs -> evidence in words."""
