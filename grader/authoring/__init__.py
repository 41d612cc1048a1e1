"""What an author runs: new, build, verify and release."""
