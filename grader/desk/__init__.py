"""The marking desk: the gradebook in a browser."""
