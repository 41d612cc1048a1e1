"""What authors write against: the manifest, parts and checks, the reference."""
