"""Several processes on one PostgreSQL database. Imported only when a URL names one."""
