"""The commands and their options: all that `--help` imports. Each imports its work only when called."""
