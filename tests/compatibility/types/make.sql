-- Release 0.1.1 ran this, and then made a view <name>_view and a stream <name>_stream of each config.
-- postgres.sql.gz is the dump of that database, and sqlite.db.gz the file.
CREATE TABLE r (t bigint, id text, state text, v text, mark text, a text, b text);
INSERT INTO r VALUES
  (1, 'door', 'off', '-', '5', 'W', 'W'),
  (2, 'power', '7', '9', '-9999', '9', '10'),
  (3, 'power', '9', '100', '7', '20', '100');

CREATE TABLE configs (name text, config text);
INSERT INTO configs VALUES
  ('units', '"on_record_error": "send_to_error",
    "fields": [{"function": "count", "filter": "a > b", "to_field": "x"}]'),
  ('tall', '"filter": "id = ''power'' AND state > 0", "on_record_error": "send_to_error",
    "fields": [{"function": "max", "from_field": "state", "to_field": "x"}]'),
  ('mark', '"fields": [{"function": "mean", "expression": "nullif(mark, ''-9999'')", "to_field": "x"}]'),
  ('cleaned', '"computed": {"v": "nullif(v, ''-'')"},
    "fields": [{"function": "count", "filter": "v > ''10'' AND v < ''50''", "to_field": "x"},
               {"function": "count", "filter": "v > ''9''", "to_field": "high"},
               {"function": "last", "from_field": "v", "to_field": "latest"}]'),
  ('dated', '"filter": "CAST(''2024-01-01 00:00'' AS timestamptz) IS NOT NULL",
    "fields": [{"function": "count", "to_field": "x"}]');
UPDATE configs SET config = '{"time_field": "t", "window": {"type": "tumbling", "size": 100}, ' || config || '}';
