\echo Use "ALTER EXTENSION windrow UPDATE" to load this file. \quit
CREATE FUNCTION _wr_is_missing(stored "any", marks text, decimal_comma integer) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', '_wr_is_missing';
CREATE FUNCTION wr_infer_time(value text, zone text) RETURNS timestamptz WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'wr_infer_time';
CREATE FUNCTION wr_infer_time(value text, zone text, format text) RETURNS timestamptz WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'wr_infer_time';
CREATE FUNCTION wr_infer_time(value timestamp, zone text) RETURNS timestamptz WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'wr_infer_time';
CREATE FUNCTION wr_infer_time(value timestamp, zone text, format text) RETURNS timestamptz WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'wr_infer_time';
