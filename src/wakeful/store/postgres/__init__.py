"""PostgreSQL, shared by any number of processes. Imported only when a URL names it."""
