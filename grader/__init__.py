"""An autograder for numerical Python coursework."""
