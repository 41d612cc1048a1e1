"""Shows results: on the terminal and as HTML."""
