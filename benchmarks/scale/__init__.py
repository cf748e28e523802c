"""Wakeful alone, at large sizes and through every door. `benchmarks/wide` runs it."""
