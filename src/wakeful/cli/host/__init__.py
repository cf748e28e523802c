"""Finding, starting and being the process that has the project's work."""
