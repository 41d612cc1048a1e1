"""What a student runs: the handout, the self-check and the hand-in."""
