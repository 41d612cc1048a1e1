"""The Gradescope autograder: the zip, and what runs from it."""
