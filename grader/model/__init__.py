"""Plain data that the other packages share. It imports nothing else of ours."""
