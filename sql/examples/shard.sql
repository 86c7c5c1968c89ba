-- Run on each shard of a table that is spread over several PostgreSQL servers. See docs/sharding.md.
CREATE EXTENSION IF NOT EXISTS windrow;

CREATE TABLE readings (machine text, ts timestamptz, temperature double precision);
