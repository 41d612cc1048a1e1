"""Sets what was observed against what was expected, and names the mistake."""
