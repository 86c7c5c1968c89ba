-- A short tour for the sqlite3 shell: make demo
.mode box
.nullvalue NULL

-- Two ovens, a reading a minute for four hours. Every 50th reading ends a cycle.
CREATE TABLE readings (machine text, ts text, temperature real, cycle_end integer);
CREATE INDEX by_machine ON readings (machine, ts);
WITH RECURSIVE minutes(m) AS (SELECT 0 UNION ALL SELECT m + 1 FROM minutes WHERE m < 239),
     ovens(machine, heat) AS (VALUES ('north', 0.5), ('south', 0.25))
INSERT INTO readings
SELECT machine, datetime('2024-03-05 06:00', m || ' minutes'), 60 + heat * (m % 50) + m / 50, m % 50 = 49
FROM minutes, ovens ORDER BY m;

.print
.print 1. One row for each cycle, from one config.
SELECT wr_create_view('cycles', 'readings', '{
  "time_field": "ts", "partition_by": ["machine"], "boundary_field": "cycle_end",
  "emit_window": "when_complete",
  "fields": [
    {"function": "max",      "from_field": "temperature", "to_field": "peak"},
    {"function": "mean",     "from_field": "temperature", "to_field": "mean"},
    {"function": "duration", "to_field": "seconds"}
  ]}') AS created;
SELECT machine, ts, peak, mean, seconds FROM cycles ORDER BY machine, ts;

.print
.print 2. A stream keeps hourly peaks in a table, and watches them.
SELECT wr_create_stream('hourly', 'readings', '{
  "time_field": "ts", "partition_by": ["machine"],
  "window": {"type": "tumbling", "size": "1 hour"},
  "fields": [{"function": "max", "from_field": "temperature", "to_field": "peak", "title": "Peak temperature"}],
  "alerts": [{"name": "too hot", "when": "peak > 90"}]}') AS created;
SELECT machine, ts, peak, window_complete FROM hourly WHERE machine = 'south' ORDER BY ts;

.print
.print 3. A reading comes two hours late. Its window is retracted and written again.
INSERT INTO readings VALUES ('south', '2024-03-05 07:30:30', 97.5, 0);
SELECT wr_refresh('hourly') AS changes;
SELECT change, machine, ts, peak FROM hourly_changes WHERE change_id > 8 ORDER BY change_id;

.print
.print 4. It also sets off the alert.
SELECT body ->> 'name' AS alert, body ->> '$.row.machine' AS machine, body ->> '$.row.peak' AS peak
FROM hourly_events WHERE type = 'alert';

.print
.print 5. A historian writes a row for each tag, and only when it changes. Signals hold each value until the next.
CREATE TABLE history (ts text, tag text, value text);
INSERT INTO history VALUES
  ('2024-03-05 06:00', 'volts', '230'), ('2024-03-05 06:00', 'amps', '10'), ('2024-03-05 06:00', 'state', 'run'),
  ('2024-03-05 06:30', 'amps', '20'), ('2024-03-05 06:45', 'state', 'idle'), ('2024-03-05 08:15', 'state', 'run'),
  ('2024-03-05 09:00', 'state', 'off');
SELECT wr_create_view('energy', 'history', '{
  "time_field": "ts", "tags": {"field": "tag", "value": "value"},
  "signals": {"volts": {}, "amps": {}, "state": {}},
  "window": {"type": "tumbling", "size": "1 hour", "emit_empty": true}, "emit_window": "when_complete",
  "fields": [
    {"function": "integral", "expression": "volts * amps", "filter": "state = ''run''", "unit": "1 hour", "to_field": "wh"},
    {"function": "time_in_state", "from_field": "state", "unit": "1 minute", "to_field": "minutes"}
  ]}') AS created;
SELECT ts, wh, minutes FROM energy ORDER BY ts;

.print
.print 6. The stream at a glance.
.print
.mode list
.headers off
SELECT wr_chart('hourly', 'peak');
