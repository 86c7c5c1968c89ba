-- Streams
CREATE FUNCTION wr_create_stream(name text, source text, config text) RETURNS text
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_create_stream';
CREATE FUNCTION wr_create_stream(name text, source text, config json) RETURNS text
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_create_stream';
CREATE FUNCTION wr_create_stream(name text, source text, config jsonb) RETURNS text
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_create_stream';
CREATE FUNCTION wr_refresh(name text DEFAULT NULL) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_refresh';
CREATE FUNCTION wr_flush(name text) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_flush';
CREATE FUNCTION wr_advance(name text) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_advance';
CREATE FUNCTION wr_advance(name text, ts text) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_advance';
CREATE FUNCTION wr_advance(name text, ts timestamptz) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_advance';
CREATE FUNCTION wr_advance(name text, ts timestamp) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_advance';
CREATE FUNCTION wr_advance(name text, ts date) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_advance';
CREATE FUNCTION wr_advance(name text, ts double precision) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_advance';
CREATE FUNCTION wr_purge(source text, before text) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_purge';
CREATE FUNCTION wr_purge(source text, before timestamptz) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_purge';
CREATE FUNCTION wr_purge(source text, before timestamp) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_purge';
CREATE FUNCTION wr_purge(source text, before date) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_purge';
CREATE FUNCTION wr_purge(source text, before double precision) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_purge';
CREATE FUNCTION wr_rebuild(name text) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_rebuild';
CREATE FUNCTION wr_rebuild(name text, config text) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_rebuild';
CREATE FUNCTION wr_rebuild(name text, config json) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_rebuild';
CREATE FUNCTION wr_rebuild(name text, config jsonb) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_rebuild';
CREATE FUNCTION wr_freeze(source text, before text) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_freeze';
CREATE FUNCTION wr_freeze(source text, before timestamptz) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_freeze';
CREATE FUNCTION wr_freeze(source text, before timestamp) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_freeze';
CREATE FUNCTION wr_freeze(source text, before date) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_freeze';
CREATE FUNCTION wr_freeze(source text, before double precision) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_freeze';
CREATE FUNCTION wr_reset(name text) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_reset';
CREATE FUNCTION wr_reset(name text, config text) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_reset';
CREATE FUNCTION wr_reset(name text, config json) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_reset';
CREATE FUNCTION wr_reset(name text, config jsonb) RETURNS bigint
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_reset';
CREATE FUNCTION wr_check(name text) RETURNS TABLE (problem text, record jsonb)
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_check';
CREATE FUNCTION wr_status(name text DEFAULT NULL) RETURNS TABLE (
    name text, watermark timestamptz, horizon timestamptz, pending bigint, open_windows bigint,
    rejected_rows bigint, oldest_change_id bigint, refreshed_at timestamptz)
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_status';

CREATE FUNCTION wr_refresh_due() RETURNS TABLE (name text, changes bigint, error text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'wr_refresh_due';
CREATE FUNCTION wr_schedule() RETURNS TABLE (name text, next_refresh timestamptz, last_error text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'wr_schedule';
CREATE FUNCTION _wr_scheduled() RETURNS TABLE (name text, every bigint)
    LANGUAGE c AS 'MODULE_PATHNAME', '_wr_scheduled';
CREATE FUNCTION _wr_tick(name text) RETURNS bigint
    LANGUAGE c AS 'MODULE_PATHNAME', '_wr_tick';

CREATE FUNCTION _wr_before(stored anyelement, settings text, micros bigint) RETURNS boolean
  LANGUAGE c IMMUTABLE AS 'MODULE_PATHNAME', '_wr_before';
-- Users' triggers call this, so it stays as it is in every release.
CREATE FUNCTION _wr_capture() RETURNS trigger
  LANGUAGE c AS 'MODULE_PATHNAME', '_wr_capture';
