-- States
CREATE FUNCTION wr_combine(a bytea, b bytea) RETURNS bytea
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'wr_combine';
CREATE FUNCTION wr_retract(a bytea, b bytea) RETURNS bytea
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'wr_retract';
CREATE FUNCTION wr_value(state bytea) RETURNS double precision
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'wr_value';
CREATE FUNCTION wr_value(state bytea, sample anyelement) RETURNS anyelement
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'wr_value';
CREATE FUNCTION wr_quantile_of(state bytea, q double precision) RETURNS double precision
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'wr_quantile_of';
CREATE FUNCTION wr_quantile_of(state bytea, q double precision, sample anyelement) RETURNS anyelement
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'wr_quantile_of';
CREATE FUNCTION wr_describe(state bytea) RETURNS json
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'wr_describe';
