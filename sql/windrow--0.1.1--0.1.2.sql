\echo Use "ALTER EXTENSION windrow UPDATE" to load this file. \quit

CREATE FUNCTION wr_zone_rules() RETURNS text
  LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'wr_zone_rules';
