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

-- More aggregates
CREATE FUNCTION _wr_range_add(internal, "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_add';
CREATE FUNCTION _wr_range_enter(internal, "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_enter';
CREATE FUNCTION _wr_range_leave(internal, "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_leave';
CREATE FUNCTION _wr_range_value(internal) RETURNS double precision
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_value';
CREATE AGGREGATE wr_range(x double precision) (
  STYPE = internal, SSPACE = 56, SFUNC = @extschema@._wr_range_add, FINALFUNC = @extschema@._wr_range_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_range_enter, MINVFUNC = @extschema@._wr_range_leave, MFINALFUNC = @extschema@._wr_range_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION _wr_range_state(internal) RETURNS bytea
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_state';
CREATE AGGREGATE wr_range_state(x double precision) (
  STYPE = internal, SSPACE = 56, SFUNC = @extschema@._wr_range_add, FINALFUNC = @extschema@._wr_range_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_range_enter, MINVFUNC = @extschema@._wr_range_leave, MFINALFUNC = @extschema@._wr_range_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_range(x double precision, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_range(x bigint) (
  STYPE = internal, SSPACE = 56, SFUNC = @extschema@._wr_range_add, FINALFUNC = @extschema@._wr_range_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_range_enter, MINVFUNC = @extschema@._wr_range_leave, MFINALFUNC = @extschema@._wr_range_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_range_state(x bigint) (
  STYPE = internal, SSPACE = 56, SFUNC = @extschema@._wr_range_add, FINALFUNC = @extschema@._wr_range_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_range_enter, MINVFUNC = @extschema@._wr_range_leave, MFINALFUNC = @extschema@._wr_range_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_range(x bigint, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_range(x numeric) (
  STYPE = internal, SSPACE = 56, SFUNC = @extschema@._wr_range_add, FINALFUNC = @extschema@._wr_range_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_range_enter, MINVFUNC = @extschema@._wr_range_leave, MFINALFUNC = @extschema@._wr_range_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_range_state(x numeric) (
  STYPE = internal, SSPACE = 56, SFUNC = @extschema@._wr_range_add, FINALFUNC = @extschema@._wr_range_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_range_enter, MINVFUNC = @extschema@._wr_range_leave, MFINALFUNC = @extschema@._wr_range_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_range(x numeric, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE FUNCTION _wr_rms_add(internal, "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_add';
CREATE FUNCTION _wr_rms_enter(internal, "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_enter';
CREATE FUNCTION _wr_rms_leave(internal, "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_leave';
CREATE FUNCTION _wr_rms_value(internal) RETURNS double precision
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_value';
CREATE AGGREGATE wr_rms(x double precision) (
  STYPE = internal, SSPACE = 56, SFUNC = @extschema@._wr_rms_add, FINALFUNC = @extschema@._wr_rms_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_rms_enter, MINVFUNC = @extschema@._wr_rms_leave, MFINALFUNC = @extschema@._wr_rms_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION _wr_rms_state(internal) RETURNS bytea
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_state';
CREATE AGGREGATE wr_rms_state(x double precision) (
  STYPE = internal, SSPACE = 56, SFUNC = @extschema@._wr_rms_add, FINALFUNC = @extschema@._wr_rms_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_rms_enter, MINVFUNC = @extschema@._wr_rms_leave, MFINALFUNC = @extschema@._wr_rms_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_rms(x double precision, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_rms(x bigint) (
  STYPE = internal, SSPACE = 56, SFUNC = @extschema@._wr_rms_add, FINALFUNC = @extschema@._wr_rms_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_rms_enter, MINVFUNC = @extschema@._wr_rms_leave, MFINALFUNC = @extschema@._wr_rms_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_rms_state(x bigint) (
  STYPE = internal, SSPACE = 56, SFUNC = @extschema@._wr_rms_add, FINALFUNC = @extschema@._wr_rms_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_rms_enter, MINVFUNC = @extschema@._wr_rms_leave, MFINALFUNC = @extschema@._wr_rms_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_rms(x bigint, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_rms(x numeric) (
  STYPE = internal, SSPACE = 56, SFUNC = @extschema@._wr_rms_add, FINALFUNC = @extschema@._wr_rms_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_rms_enter, MINVFUNC = @extschema@._wr_rms_leave, MFINALFUNC = @extschema@._wr_rms_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_rms_state(x numeric) (
  STYPE = internal, SSPACE = 56, SFUNC = @extschema@._wr_rms_add, FINALFUNC = @extschema@._wr_rms_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_rms_enter, MINVFUNC = @extschema@._wr_rms_leave, MFINALFUNC = @extschema@._wr_rms_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_rms(x numeric, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE FUNCTION _wr_slope_add(internal, "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_add';
CREATE FUNCTION _wr_slope_enter(internal, "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_enter';
CREATE FUNCTION _wr_slope_leave(internal, "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_leave';
CREATE FUNCTION _wr_slope_value(internal) RETURNS double precision
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_value';
CREATE AGGREGATE wr_slope(y double precision, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_slope_add, FINALFUNC = @extschema@._wr_slope_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_slope_enter, MINVFUNC = @extschema@._wr_slope_leave, MFINALFUNC = @extschema@._wr_slope_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION _wr_slope_state(internal) RETURNS bytea
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_state';
CREATE AGGREGATE wr_slope_state(y double precision, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_slope_add, FINALFUNC = @extschema@._wr_slope_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_slope_enter, MINVFUNC = @extschema@._wr_slope_leave, MFINALFUNC = @extschema@._wr_slope_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_slope(y double precision, x anycompatible, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_slope(y bigint, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_slope_add, FINALFUNC = @extschema@._wr_slope_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_slope_enter, MINVFUNC = @extschema@._wr_slope_leave, MFINALFUNC = @extschema@._wr_slope_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_slope_state(y bigint, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_slope_add, FINALFUNC = @extschema@._wr_slope_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_slope_enter, MINVFUNC = @extschema@._wr_slope_leave, MFINALFUNC = @extschema@._wr_slope_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_slope(y bigint, x anycompatible, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_slope(y numeric, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_slope_add, FINALFUNC = @extschema@._wr_slope_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_slope_enter, MINVFUNC = @extschema@._wr_slope_leave, MFINALFUNC = @extschema@._wr_slope_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_slope_state(y numeric, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_slope_add, FINALFUNC = @extschema@._wr_slope_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_slope_enter, MINVFUNC = @extschema@._wr_slope_leave, MFINALFUNC = @extschema@._wr_slope_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_slope(y numeric, x anycompatible, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE FUNCTION _wr_intercept_add(internal, "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_add';
CREATE FUNCTION _wr_intercept_enter(internal, "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_enter';
CREATE FUNCTION _wr_intercept_leave(internal, "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_leave';
CREATE FUNCTION _wr_intercept_value(internal) RETURNS double precision
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_value';
CREATE AGGREGATE wr_intercept(y double precision, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_intercept_add, FINALFUNC = @extschema@._wr_intercept_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_intercept_enter, MINVFUNC = @extschema@._wr_intercept_leave, MFINALFUNC = @extschema@._wr_intercept_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION _wr_intercept_state(internal) RETURNS bytea
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_state';
CREATE AGGREGATE wr_intercept_state(y double precision, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_intercept_add, FINALFUNC = @extschema@._wr_intercept_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_intercept_enter, MINVFUNC = @extschema@._wr_intercept_leave, MFINALFUNC = @extschema@._wr_intercept_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_intercept(y double precision, x anycompatible, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_intercept(y bigint, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_intercept_add, FINALFUNC = @extschema@._wr_intercept_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_intercept_enter, MINVFUNC = @extschema@._wr_intercept_leave, MFINALFUNC = @extschema@._wr_intercept_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_intercept_state(y bigint, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_intercept_add, FINALFUNC = @extschema@._wr_intercept_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_intercept_enter, MINVFUNC = @extschema@._wr_intercept_leave, MFINALFUNC = @extschema@._wr_intercept_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_intercept(y bigint, x anycompatible, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_intercept(y numeric, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_intercept_add, FINALFUNC = @extschema@._wr_intercept_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_intercept_enter, MINVFUNC = @extschema@._wr_intercept_leave, MFINALFUNC = @extschema@._wr_intercept_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_intercept_state(y numeric, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_intercept_add, FINALFUNC = @extschema@._wr_intercept_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_intercept_enter, MINVFUNC = @extschema@._wr_intercept_leave, MFINALFUNC = @extschema@._wr_intercept_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_intercept(y numeric, x anycompatible, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE FUNCTION _wr_corr_add(internal, "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_add';
CREATE FUNCTION _wr_corr_enter(internal, "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_enter';
CREATE FUNCTION _wr_corr_leave(internal, "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_leave';
CREATE FUNCTION _wr_corr_value(internal) RETURNS double precision
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_value';
CREATE AGGREGATE wr_corr(y double precision, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_corr_add, FINALFUNC = @extschema@._wr_corr_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_corr_enter, MINVFUNC = @extschema@._wr_corr_leave, MFINALFUNC = @extschema@._wr_corr_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION _wr_corr_state(internal) RETURNS bytea
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_state';
CREATE AGGREGATE wr_corr_state(y double precision, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_corr_add, FINALFUNC = @extschema@._wr_corr_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_corr_enter, MINVFUNC = @extschema@._wr_corr_leave, MFINALFUNC = @extschema@._wr_corr_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_corr(y double precision, x anycompatible, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_corr(y bigint, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_corr_add, FINALFUNC = @extschema@._wr_corr_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_corr_enter, MINVFUNC = @extschema@._wr_corr_leave, MFINALFUNC = @extschema@._wr_corr_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_corr_state(y bigint, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_corr_add, FINALFUNC = @extschema@._wr_corr_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_corr_enter, MINVFUNC = @extschema@._wr_corr_leave, MFINALFUNC = @extschema@._wr_corr_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_corr(y bigint, x anycompatible, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_corr(y numeric, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_corr_add, FINALFUNC = @extschema@._wr_corr_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_corr_enter, MINVFUNC = @extschema@._wr_corr_leave, MFINALFUNC = @extschema@._wr_corr_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_corr_state(y numeric, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_corr_add, FINALFUNC = @extschema@._wr_corr_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_corr_enter, MINVFUNC = @extschema@._wr_corr_leave, MFINALFUNC = @extschema@._wr_corr_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_corr(y numeric, x anycompatible, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE FUNCTION _wr_covar_samp_add(internal, "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_add';
CREATE FUNCTION _wr_covar_samp_enter(internal, "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_enter';
CREATE FUNCTION _wr_covar_samp_leave(internal, "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_leave';
CREATE FUNCTION _wr_covar_samp_value(internal) RETURNS double precision
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_value';
CREATE AGGREGATE wr_covar_samp(y double precision, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_covar_samp_add, FINALFUNC = @extschema@._wr_covar_samp_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_covar_samp_enter, MINVFUNC = @extschema@._wr_covar_samp_leave, MFINALFUNC = @extschema@._wr_covar_samp_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION _wr_covar_samp_state(internal) RETURNS bytea
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_state';
CREATE AGGREGATE wr_covar_samp_state(y double precision, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_covar_samp_add, FINALFUNC = @extschema@._wr_covar_samp_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_covar_samp_enter, MINVFUNC = @extschema@._wr_covar_samp_leave, MFINALFUNC = @extschema@._wr_covar_samp_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_covar_samp(y double precision, x anycompatible, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_covar_samp(y bigint, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_covar_samp_add, FINALFUNC = @extschema@._wr_covar_samp_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_covar_samp_enter, MINVFUNC = @extschema@._wr_covar_samp_leave, MFINALFUNC = @extschema@._wr_covar_samp_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_covar_samp_state(y bigint, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_covar_samp_add, FINALFUNC = @extschema@._wr_covar_samp_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_covar_samp_enter, MINVFUNC = @extschema@._wr_covar_samp_leave, MFINALFUNC = @extschema@._wr_covar_samp_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_covar_samp(y bigint, x anycompatible, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_covar_samp(y numeric, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_covar_samp_add, FINALFUNC = @extschema@._wr_covar_samp_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_covar_samp_enter, MINVFUNC = @extschema@._wr_covar_samp_leave, MFINALFUNC = @extschema@._wr_covar_samp_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_covar_samp_state(y numeric, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_covar_samp_add, FINALFUNC = @extschema@._wr_covar_samp_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_covar_samp_enter, MINVFUNC = @extschema@._wr_covar_samp_leave, MFINALFUNC = @extschema@._wr_covar_samp_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_covar_samp(y numeric, x anycompatible, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE FUNCTION _wr_covar_pop_add(internal, "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_add';
CREATE FUNCTION _wr_covar_pop_enter(internal, "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_enter';
CREATE FUNCTION _wr_covar_pop_leave(internal, "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_leave';
CREATE FUNCTION _wr_covar_pop_value(internal) RETURNS double precision
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_value';
CREATE AGGREGATE wr_covar_pop(y double precision, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_covar_pop_add, FINALFUNC = @extschema@._wr_covar_pop_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_covar_pop_enter, MINVFUNC = @extschema@._wr_covar_pop_leave, MFINALFUNC = @extschema@._wr_covar_pop_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION _wr_covar_pop_state(internal) RETURNS bytea
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_state';
CREATE AGGREGATE wr_covar_pop_state(y double precision, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_covar_pop_add, FINALFUNC = @extschema@._wr_covar_pop_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_covar_pop_enter, MINVFUNC = @extschema@._wr_covar_pop_leave, MFINALFUNC = @extschema@._wr_covar_pop_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_covar_pop(y double precision, x anycompatible, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_covar_pop(y bigint, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_covar_pop_add, FINALFUNC = @extschema@._wr_covar_pop_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_covar_pop_enter, MINVFUNC = @extschema@._wr_covar_pop_leave, MFINALFUNC = @extschema@._wr_covar_pop_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_covar_pop_state(y bigint, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_covar_pop_add, FINALFUNC = @extschema@._wr_covar_pop_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_covar_pop_enter, MINVFUNC = @extschema@._wr_covar_pop_leave, MFINALFUNC = @extschema@._wr_covar_pop_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_covar_pop(y bigint, x anycompatible, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_covar_pop(y numeric, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_covar_pop_add, FINALFUNC = @extschema@._wr_covar_pop_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_covar_pop_enter, MINVFUNC = @extschema@._wr_covar_pop_leave, MFINALFUNC = @extschema@._wr_covar_pop_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_covar_pop_state(y numeric, x anycompatible) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_covar_pop_add, FINALFUNC = @extschema@._wr_covar_pop_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_covar_pop_enter, MINVFUNC = @extschema@._wr_covar_pop_leave, MFINALFUNC = @extschema@._wr_covar_pop_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_covar_pop(y numeric, x anycompatible, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE FUNCTION _wr_count_distinct_add(internal, "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_add';
CREATE FUNCTION _wr_count_distinct_enter(internal, "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_enter';
CREATE FUNCTION _wr_count_distinct_leave(internal, "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_leave';
CREATE FUNCTION _wr_count_distinct_value(internal) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_value';
CREATE AGGREGATE wr_count_distinct(x anycompatible) (
  STYPE = internal, SSPACE = 8192, SFUNC = @extschema@._wr_count_distinct_add, FINALFUNC = @extschema@._wr_count_distinct_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_count_distinct_enter, MINVFUNC = @extschema@._wr_count_distinct_leave, MFINALFUNC = @extschema@._wr_count_distinct_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION _wr_count_distinct_state(internal) RETURNS bytea
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_state';
CREATE AGGREGATE wr_count_distinct_state(x anycompatible) (
  STYPE = internal, SSPACE = 8192, SFUNC = @extschema@._wr_count_distinct_add, FINALFUNC = @extschema@._wr_count_distinct_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_count_distinct_enter, MINVFUNC = @extschema@._wr_count_distinct_leave, MFINALFUNC = @extschema@._wr_count_distinct_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_count_distinct(x anycompatible, flag boolean) RETURNS bigint WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE FUNCTION _wr_mode_add(internal, "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_add';
CREATE FUNCTION _wr_mode_enter(internal, "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_enter';
CREATE FUNCTION _wr_mode_leave(internal, "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_leave';
CREATE FUNCTION _wr_mode_value(internal, anycompatible) RETURNS anycompatible
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_value';
CREATE AGGREGATE wr_mode(x anycompatible) (
  STYPE = internal, SSPACE = 8192, SFUNC = @extschema@._wr_mode_add, FINALFUNC = @extschema@._wr_mode_value, FINALFUNC_EXTRA, MFINALFUNC_EXTRA,
  MSTYPE = internal, MSFUNC = @extschema@._wr_mode_enter, MINVFUNC = @extschema@._wr_mode_leave, MFINALFUNC = @extschema@._wr_mode_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION _wr_mode_state(internal) RETURNS bytea
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_state';
CREATE AGGREGATE wr_mode_state(x anycompatible) (
  STYPE = internal, SSPACE = 8192, SFUNC = @extschema@._wr_mode_add, FINALFUNC = @extschema@._wr_mode_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_mode_enter, MINVFUNC = @extschema@._wr_mode_leave, MFINALFUNC = @extschema@._wr_mode_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_mode(x anycompatible, flag boolean) RETURNS anycompatible WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE FUNCTION _wr_histogram_add(internal, "any", "any", "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_add';
CREATE FUNCTION _wr_histogram_enter(internal, "any", "any", "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_enter';
CREATE FUNCTION _wr_histogram_leave(internal, "any", "any", "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_leave';
CREATE FUNCTION _wr_histogram_value(internal) RETURNS bigint[]
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_value';
CREATE AGGREGATE wr_histogram(x double precision, low double precision, high double precision, bins bigint) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_histogram_add, FINALFUNC = @extschema@._wr_histogram_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_histogram_enter, MINVFUNC = @extschema@._wr_histogram_leave, MFINALFUNC = @extschema@._wr_histogram_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION _wr_histogram_state(internal) RETURNS bytea
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_state';
CREATE AGGREGATE wr_histogram_state(x double precision, low double precision, high double precision, bins bigint) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_histogram_add, FINALFUNC = @extschema@._wr_histogram_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_histogram_enter, MINVFUNC = @extschema@._wr_histogram_leave, MFINALFUNC = @extschema@._wr_histogram_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_histogram(x double precision, low double precision, high double precision, bins bigint, flag boolean) RETURNS bigint[] WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_histogram(x bigint, low double precision, high double precision, bins bigint) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_histogram_add, FINALFUNC = @extschema@._wr_histogram_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_histogram_enter, MINVFUNC = @extschema@._wr_histogram_leave, MFINALFUNC = @extschema@._wr_histogram_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_histogram_state(x bigint, low double precision, high double precision, bins bigint) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_histogram_add, FINALFUNC = @extschema@._wr_histogram_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_histogram_enter, MINVFUNC = @extschema@._wr_histogram_leave, MFINALFUNC = @extschema@._wr_histogram_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_histogram(x bigint, low double precision, high double precision, bins bigint, flag boolean) RETURNS bigint[] WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_histogram(x numeric, low double precision, high double precision, bins bigint) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_histogram_add, FINALFUNC = @extschema@._wr_histogram_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_histogram_enter, MINVFUNC = @extschema@._wr_histogram_leave, MFINALFUNC = @extschema@._wr_histogram_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_histogram_state(x numeric, low double precision, high double precision, bins bigint) (
  STYPE = internal, SSPACE = 512, SFUNC = @extschema@._wr_histogram_add, FINALFUNC = @extschema@._wr_histogram_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_histogram_enter, MINVFUNC = @extschema@._wr_histogram_leave, MFINALFUNC = @extschema@._wr_histogram_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_histogram(x numeric, low double precision, high double precision, bins bigint, flag boolean) RETURNS bigint[] WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE FUNCTION _wr_circular_mean_add(internal, "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_add';
CREATE FUNCTION _wr_circular_mean_enter(internal, "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_enter';
CREATE FUNCTION _wr_circular_mean_leave(internal, "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_leave';
CREATE FUNCTION _wr_circular_mean_value(internal) RETURNS double precision
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_value';
CREATE AGGREGATE wr_circular_mean(x double precision) (
  STYPE = internal, SSPACE = 80, SFUNC = @extschema@._wr_circular_mean_add, FINALFUNC = @extschema@._wr_circular_mean_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_circular_mean_enter, MINVFUNC = @extschema@._wr_circular_mean_leave, MFINALFUNC = @extschema@._wr_circular_mean_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION _wr_circular_mean_state(internal) RETURNS bytea
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_state';
CREATE AGGREGATE wr_circular_mean_state(x double precision) (
  STYPE = internal, SSPACE = 80, SFUNC = @extschema@._wr_circular_mean_add, FINALFUNC = @extschema@._wr_circular_mean_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_circular_mean_enter, MINVFUNC = @extschema@._wr_circular_mean_leave, MFINALFUNC = @extschema@._wr_circular_mean_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_circular_mean(x double precision, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_circular_mean(x bigint) (
  STYPE = internal, SSPACE = 80, SFUNC = @extschema@._wr_circular_mean_add, FINALFUNC = @extschema@._wr_circular_mean_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_circular_mean_enter, MINVFUNC = @extschema@._wr_circular_mean_leave, MFINALFUNC = @extschema@._wr_circular_mean_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_circular_mean_state(x bigint) (
  STYPE = internal, SSPACE = 80, SFUNC = @extschema@._wr_circular_mean_add, FINALFUNC = @extschema@._wr_circular_mean_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_circular_mean_enter, MINVFUNC = @extschema@._wr_circular_mean_leave, MFINALFUNC = @extschema@._wr_circular_mean_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_circular_mean(x bigint, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_circular_mean(x numeric) (
  STYPE = internal, SSPACE = 80, SFUNC = @extschema@._wr_circular_mean_add, FINALFUNC = @extschema@._wr_circular_mean_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_circular_mean_enter, MINVFUNC = @extschema@._wr_circular_mean_leave, MFINALFUNC = @extschema@._wr_circular_mean_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_circular_mean_state(x numeric) (
  STYPE = internal, SSPACE = 80, SFUNC = @extschema@._wr_circular_mean_add, FINALFUNC = @extschema@._wr_circular_mean_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_circular_mean_enter, MINVFUNC = @extschema@._wr_circular_mean_leave, MFINALFUNC = @extschema@._wr_circular_mean_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_circular_mean(x numeric, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE FUNCTION _wr_circular_mean_add(internal, "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_add';
CREATE FUNCTION _wr_circular_mean_enter(internal, "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_enter';
CREATE FUNCTION _wr_circular_mean_leave(internal, "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_leave';
CREATE AGGREGATE wr_circular_mean(x double precision, period double precision) (
  STYPE = internal, SSPACE = 80, SFUNC = @extschema@._wr_circular_mean_add, FINALFUNC = @extschema@._wr_circular_mean_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_circular_mean_enter, MINVFUNC = @extschema@._wr_circular_mean_leave, MFINALFUNC = @extschema@._wr_circular_mean_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_circular_mean_state(x double precision, period double precision) (
  STYPE = internal, SSPACE = 80, SFUNC = @extschema@._wr_circular_mean_add, FINALFUNC = @extschema@._wr_circular_mean_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_circular_mean_enter, MINVFUNC = @extschema@._wr_circular_mean_leave, MFINALFUNC = @extschema@._wr_circular_mean_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_circular_mean(x double precision, period double precision, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_circular_mean(x bigint, period double precision) (
  STYPE = internal, SSPACE = 80, SFUNC = @extschema@._wr_circular_mean_add, FINALFUNC = @extschema@._wr_circular_mean_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_circular_mean_enter, MINVFUNC = @extschema@._wr_circular_mean_leave, MFINALFUNC = @extschema@._wr_circular_mean_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_circular_mean_state(x bigint, period double precision) (
  STYPE = internal, SSPACE = 80, SFUNC = @extschema@._wr_circular_mean_add, FINALFUNC = @extschema@._wr_circular_mean_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_circular_mean_enter, MINVFUNC = @extschema@._wr_circular_mean_leave, MFINALFUNC = @extschema@._wr_circular_mean_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_circular_mean(x bigint, period double precision, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_circular_mean(x numeric, period double precision) (
  STYPE = internal, SSPACE = 80, SFUNC = @extschema@._wr_circular_mean_add, FINALFUNC = @extschema@._wr_circular_mean_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_circular_mean_enter, MINVFUNC = @extschema@._wr_circular_mean_leave, MFINALFUNC = @extschema@._wr_circular_mean_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_circular_mean_state(x numeric, period double precision) (
  STYPE = internal, SSPACE = 80, SFUNC = @extschema@._wr_circular_mean_add, FINALFUNC = @extschema@._wr_circular_mean_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_circular_mean_enter, MINVFUNC = @extschema@._wr_circular_mean_leave, MFINALFUNC = @extschema@._wr_circular_mean_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_circular_mean(x numeric, period double precision, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE FUNCTION _wr_approx_quantile_add(internal, "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_add';
CREATE FUNCTION _wr_approx_quantile_enter(internal, "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_enter';
CREATE FUNCTION _wr_approx_quantile_leave(internal, "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_leave';
CREATE FUNCTION _wr_approx_quantile_value(internal) RETURNS double precision
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_value';
CREATE AGGREGATE wr_approx_quantile(x double precision, q double precision) (
  STYPE = internal, SSPACE = 4096, SFUNC = @extschema@._wr_approx_quantile_add, FINALFUNC = @extschema@._wr_approx_quantile_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_approx_quantile_enter, MINVFUNC = @extschema@._wr_approx_quantile_leave, MFINALFUNC = @extschema@._wr_approx_quantile_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION _wr_approx_quantile_state(internal) RETURNS bytea
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_state';
CREATE AGGREGATE wr_approx_quantile_state(x double precision, q double precision) (
  STYPE = internal, SSPACE = 4096, SFUNC = @extschema@._wr_approx_quantile_add, FINALFUNC = @extschema@._wr_approx_quantile_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_approx_quantile_enter, MINVFUNC = @extschema@._wr_approx_quantile_leave, MFINALFUNC = @extschema@._wr_approx_quantile_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_approx_quantile(x double precision, q double precision, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_approx_quantile(x bigint, q double precision) (
  STYPE = internal, SSPACE = 4096, SFUNC = @extschema@._wr_approx_quantile_add, FINALFUNC = @extschema@._wr_approx_quantile_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_approx_quantile_enter, MINVFUNC = @extschema@._wr_approx_quantile_leave, MFINALFUNC = @extschema@._wr_approx_quantile_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_approx_quantile_state(x bigint, q double precision) (
  STYPE = internal, SSPACE = 4096, SFUNC = @extschema@._wr_approx_quantile_add, FINALFUNC = @extschema@._wr_approx_quantile_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_approx_quantile_enter, MINVFUNC = @extschema@._wr_approx_quantile_leave, MFINALFUNC = @extschema@._wr_approx_quantile_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_approx_quantile(x bigint, q double precision, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_approx_quantile(x numeric, q double precision) (
  STYPE = internal, SSPACE = 4096, SFUNC = @extschema@._wr_approx_quantile_add, FINALFUNC = @extschema@._wr_approx_quantile_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_approx_quantile_enter, MINVFUNC = @extschema@._wr_approx_quantile_leave, MFINALFUNC = @extschema@._wr_approx_quantile_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_approx_quantile_state(x numeric, q double precision) (
  STYPE = internal, SSPACE = 4096, SFUNC = @extschema@._wr_approx_quantile_add, FINALFUNC = @extschema@._wr_approx_quantile_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_approx_quantile_enter, MINVFUNC = @extschema@._wr_approx_quantile_leave, MFINALFUNC = @extschema@._wr_approx_quantile_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_approx_quantile(x numeric, q double precision, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE FUNCTION _wr_approx_quantile_add(internal, "any", "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_add';
CREATE FUNCTION _wr_approx_quantile_enter(internal, "any", "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_enter';
CREATE FUNCTION _wr_approx_quantile_leave(internal, "any", "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_leave';
CREATE AGGREGATE wr_approx_quantile(x double precision, q double precision, error double precision) (
  STYPE = internal, SSPACE = 4096, SFUNC = @extschema@._wr_approx_quantile_add, FINALFUNC = @extschema@._wr_approx_quantile_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_approx_quantile_enter, MINVFUNC = @extschema@._wr_approx_quantile_leave, MFINALFUNC = @extschema@._wr_approx_quantile_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_approx_quantile_state(x double precision, q double precision, error double precision) (
  STYPE = internal, SSPACE = 4096, SFUNC = @extschema@._wr_approx_quantile_add, FINALFUNC = @extschema@._wr_approx_quantile_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_approx_quantile_enter, MINVFUNC = @extschema@._wr_approx_quantile_leave, MFINALFUNC = @extschema@._wr_approx_quantile_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_approx_quantile(x double precision, q double precision, error double precision, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_approx_quantile(x bigint, q double precision, error double precision) (
  STYPE = internal, SSPACE = 4096, SFUNC = @extschema@._wr_approx_quantile_add, FINALFUNC = @extschema@._wr_approx_quantile_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_approx_quantile_enter, MINVFUNC = @extschema@._wr_approx_quantile_leave, MFINALFUNC = @extschema@._wr_approx_quantile_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_approx_quantile_state(x bigint, q double precision, error double precision) (
  STYPE = internal, SSPACE = 4096, SFUNC = @extschema@._wr_approx_quantile_add, FINALFUNC = @extschema@._wr_approx_quantile_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_approx_quantile_enter, MINVFUNC = @extschema@._wr_approx_quantile_leave, MFINALFUNC = @extschema@._wr_approx_quantile_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_approx_quantile(x bigint, q double precision, error double precision, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE AGGREGATE wr_approx_quantile(x numeric, q double precision, error double precision) (
  STYPE = internal, SSPACE = 4096, SFUNC = @extschema@._wr_approx_quantile_add, FINALFUNC = @extschema@._wr_approx_quantile_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_approx_quantile_enter, MINVFUNC = @extschema@._wr_approx_quantile_leave, MFINALFUNC = @extschema@._wr_approx_quantile_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_approx_quantile_state(x numeric, q double precision, error double precision) (
  STYPE = internal, SSPACE = 4096, SFUNC = @extschema@._wr_approx_quantile_add, FINALFUNC = @extschema@._wr_approx_quantile_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_approx_quantile_enter, MINVFUNC = @extschema@._wr_approx_quantile_leave, MFINALFUNC = @extschema@._wr_approx_quantile_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_approx_quantile(x numeric, q double precision, error double precision, flag boolean) RETURNS double precision WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE FUNCTION _wr_approx_count_distinct_add(internal, "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_add';
CREATE FUNCTION _wr_approx_count_distinct_enter(internal, "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_enter';
CREATE FUNCTION _wr_approx_count_distinct_leave(internal, "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_leave';
CREATE FUNCTION _wr_approx_count_distinct_value(internal) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_value';
CREATE AGGREGATE wr_approx_count_distinct(x anycompatible) (
  STYPE = internal, SSPACE = 8192, SFUNC = @extschema@._wr_approx_count_distinct_add, FINALFUNC = @extschema@._wr_approx_count_distinct_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_approx_count_distinct_enter, MINVFUNC = @extschema@._wr_approx_count_distinct_leave, MFINALFUNC = @extschema@._wr_approx_count_distinct_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION _wr_approx_count_distinct_state(internal) RETURNS bytea
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_state';
CREATE AGGREGATE wr_approx_count_distinct_state(x anycompatible) (
  STYPE = internal, SSPACE = 8192, SFUNC = @extschema@._wr_approx_count_distinct_add, FINALFUNC = @extschema@._wr_approx_count_distinct_state,
  MSTYPE = internal, MSFUNC = @extschema@._wr_approx_count_distinct_enter, MINVFUNC = @extschema@._wr_approx_count_distinct_leave, MFINALFUNC = @extschema@._wr_approx_count_distinct_state,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_cycle_approx_count_distinct(x anycompatible, flag boolean) RETURNS bigint WINDOW
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_cycle';
CREATE FUNCTION _wr_downsample_add(internal, "any", "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_add';
CREATE FUNCTION _wr_downsample_enter(internal, "any", "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_enter';
CREATE FUNCTION _wr_downsample_leave(internal, "any", "any", "any") RETURNS internal
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_leave';
CREATE FUNCTION _wr_downsample_value(internal) RETURNS json
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'aggregate_value';
CREATE AGGREGATE wr_downsample(ts anycompatible, x double precision, n bigint) (
  STYPE = internal, SSPACE = 8192, SFUNC = @extschema@._wr_downsample_add, FINALFUNC = @extschema@._wr_downsample_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_downsample_enter, MINVFUNC = @extschema@._wr_downsample_leave, MFINALFUNC = @extschema@._wr_downsample_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_downsample(ts anycompatible, x bigint, n bigint) (
  STYPE = internal, SSPACE = 8192, SFUNC = @extschema@._wr_downsample_add, FINALFUNC = @extschema@._wr_downsample_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_downsample_enter, MINVFUNC = @extschema@._wr_downsample_leave, MFINALFUNC = @extschema@._wr_downsample_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE AGGREGATE wr_downsample(ts anycompatible, x numeric, n bigint) (
  STYPE = internal, SSPACE = 8192, SFUNC = @extschema@._wr_downsample_add, FINALFUNC = @extschema@._wr_downsample_value,
  MSTYPE = internal, MSFUNC = @extschema@._wr_downsample_enter, MINVFUNC = @extschema@._wr_downsample_leave, MFINALFUNC = @extschema@._wr_downsample_value,
  PARALLEL = SAFE, COMBINEFUNC = @extschema@._wr_partial_combine,
  SERIALFUNC = @extschema@._wr_partial_send, DESERIALFUNC = @extschema@._wr_partial_receive);
CREATE FUNCTION wr_quantile_of(state bytea, q double precision) RETURNS double precision
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'wr_quantile_of';
CREATE FUNCTION wr_quantile_of(state bytea, q double precision, sample anyelement) RETURNS anyelement
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'wr_quantile_of';
CREATE FUNCTION wr_replace(name text, source text, config text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'wr_replace';
CREATE FUNCTION wr_replace(name text, source text, config json) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'wr_replace';
CREATE FUNCTION wr_replace(name text, source text, config jsonb) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'wr_replace';
CREATE FUNCTION wr_drop(name text, if_exists boolean) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'wr_drop';
CREATE FUNCTION wr_chart(name text, field text, format text, options text) RETURNS text
  LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'wr_chart';
CREATE FUNCTION wr_chart(name text, field text, format text, options json) RETURNS text
  LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'wr_chart';
CREATE FUNCTION wr_chart(name text, field text, format text, options jsonb) RETURNS text
  LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'wr_chart';
CREATE FUNCTION _wr_lookup(lookup integer, place integer, sample anyelement, VARIADIC time_and_key "any")
  RETURNS anyelement LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', '_wr_lookup';
ALTER FUNCTION _wr_argument(integer, anyelement) PARALLEL SAFE;
CREATE FUNCTION _wr_tag(stored "any") RETURNS text
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', '_wr_tag';

CREATE FUNCTION wr_refresh_due() RETURNS TABLE (name text, changes bigint, error text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'wr_refresh_due';
CREATE FUNCTION wr_schedule() RETURNS TABLE (name text, next_refresh timestamptz, last_error text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'wr_schedule';
CREATE FUNCTION _wr_scheduled() RETURNS TABLE (name text, every bigint)
    LANGUAGE c AS 'MODULE_PATHNAME', '_wr_scheduled';
CREATE FUNCTION _wr_tick(name text) RETURNS bigint
    LANGUAGE c AS 'MODULE_PATHNAME', '_wr_tick';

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

-- Shards
CREATE FUNCTION wr_distribute(name text) RETURNS text
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_distribute';
CREATE FUNCTION wr_distribute(name text, source text, config text, kind text DEFAULT NULL) RETURNS text
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_distribute';
CREATE FUNCTION wr_distribute(name text, source text, config json, kind text DEFAULT NULL) RETURNS text
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_distribute';
CREATE FUNCTION wr_distribute(name text, source text, config jsonb, kind text DEFAULT NULL) RETURNS text
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_distribute';

-- A coordinator calls the function through Citus, and reads the view through postgres_fdw. Both do
-- only what the connection's role could do by itself.
CREATE FUNCTION _wr_serve(request text, part text) RETURNS SETOF bytea
  LANGUAGE c AS 'MODULE_PATHNAME', '_wr_serve';
CREATE FUNCTION _wr_serve_support(internal) RETURNS internal
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', '_wr_serve_support';
CREATE FUNCTION _wr_serve_wanted() RETURNS TABLE (request text, part text, answer bytea)
  LANGUAGE c SUPPORT _wr_serve_support AS 'MODULE_PATHNAME', '_wr_serve_wanted';
CREATE VIEW _wr_answers AS SELECT * FROM @extschema@._wr_serve_wanted();
GRANT SELECT ON _wr_answers TO PUBLIC;
