-- Collects the hourly states that edge.sql prints, and rolls them up to days. See docs/sharding.md.
--   TRUNCATE arrivals;
--   \copy arrivals FROM hours.csv (FORMAT csv)
--   CALL take_arrivals('press-shop');
CREATE EXTENSION IF NOT EXISTS windrow;

CREATE TABLE arrivals (machine text, hour timestamptz, mean text, spread text, latest text);

CREATE TABLE hourly (
  edge text, machine text, hour timestamptz, mean bytea, spread bytea, latest bytea,
  PRIMARY KEY (edge, machine, hour));

-- An hour that an edge sends again replaces the old one, so no row counts twice.
CREATE PROCEDURE take_arrivals(sender text) BEGIN ATOMIC
  INSERT INTO hourly
  SELECT sender, machine, hour, decode(mean, 'hex'), decode(spread, 'hex'), decode(latest, 'hex')
  FROM arrivals
  ON CONFLICT (edge, machine, hour) DO UPDATE
  SET mean = excluded.mean, spread = excluded.spread, latest = excluded.latest;
END;

CREATE VIEW daily AS
SELECT machine, wr_bucket(hour, '1 day') AS day,
       wr_value(wr_merge(mean)) AS mean, wr_value(wr_merge(spread)) AS spread, wr_value(wr_merge(latest)) AS latest
FROM hourly
GROUP BY machine, day;
