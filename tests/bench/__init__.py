"""The benchmark: each job beside its rival in one run. `make bench B=--help` lists the options."""
