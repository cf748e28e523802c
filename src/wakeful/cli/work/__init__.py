"""What the short commands do, each in a module named after it."""
