"""Times Wakeful beside other agent runtimes. `benchmarks/run --help` lists the options."""
