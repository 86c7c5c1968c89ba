"""One module for each group of rows. Its `run(bench)` calls `bench.compare` for each row."""
