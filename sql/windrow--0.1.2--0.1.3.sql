\echo Use "ALTER EXTENSION windrow UPDATE" to load this file. \quit
CREATE FUNCTION _wr_is_missing(stored "any", marks text, decimal_comma integer) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', '_wr_is_missing';
