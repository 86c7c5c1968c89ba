"""Two promises: the SQL surface only grows, and what a release has stored stays usable."""
