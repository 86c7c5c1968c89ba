-- Run on the server that clients query, after shard.sql on each shard. It needs the postgres_fdw
-- servers shard_a and shard_b with the option extensions 'windrow'. See docs/sharding.md.
CREATE EXTENSION IF NOT EXISTS windrow;

CREATE TABLE readings (machine text, ts timestamptz, temperature double precision)
  PARTITION BY LIST (machine);
CREATE FOREIGN TABLE readings_a PARTITION OF readings FOR VALUES IN ('can', 'lid')
  SERVER shard_a OPTIONS (table_name 'readings');
CREATE FOREIGN TABLE readings_b PARTITION OF readings FOR VALUES IN ('box', 'tray')
  SERVER shard_b OPTIONS (table_name 'readings');

INSERT INTO readings
SELECT machine, timestamptz '2024-01-01 00:00Z' + i * interval '10 seconds', 70 + 10 * sin(i + ascii(machine))
FROM unnest(ARRAY['can', 'lid', 'box', 'tray']) AS machine, generate_series(1, 1000) AS i;
ANALYZE readings_a, readings_b;

-- The inner query groups by the partition key, so each shard runs it and sends one row a machine.
CREATE VIEW plant AS
SELECT wr_value(wr_merge(mean)) AS mean, wr_value(wr_merge(spread)) AS spread, wr_value(wr_merge(latest)) AS latest
FROM (SELECT wr_mean_state(temperature) AS mean,
             wr_stddev_samp_state(temperature) AS spread,
             wr_last_state(temperature, ts) AS latest
      FROM readings GROUP BY machine) AS machines;

SET enable_partitionwise_aggregate = on;
EXPLAIN (VERBOSE, COSTS OFF) SELECT * FROM plant;
SELECT * FROM plant;
