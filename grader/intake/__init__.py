"""A folder, zip, notebook or LMS download becomes submissions."""
