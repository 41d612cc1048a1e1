"""What people add to the results: marks, the roster, lateness and exports."""
