"""One module for each runtime, on its public API. `probe.py` says what each provides."""
