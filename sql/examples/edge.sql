-- Prints the hourly states of an edge database's readings as CSV. See docs/sharding.md.
--   sqlite3 -cmd '.load windrow' edge.db < edge.sql > hours.csv
.mode csv
SELECT machine,
       wr_bucket(ts, '1 hour') || 'Z' AS hour,
       hex(wr_mean_state(temperature)),
       hex(wr_stddev_samp_state(temperature)),
       hex(wr_last_state(temperature, ts))
FROM readings
GROUP BY machine, hour;
