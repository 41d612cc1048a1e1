"""Learning management systems: their downloads, their gradebooks and what they take back."""
