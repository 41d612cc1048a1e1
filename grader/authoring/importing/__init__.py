"""Makes an assignment from an nbgrader or otter source notebook."""
