-- Views
CREATE FUNCTION wr_create_view(name text, source text, config text) RETURNS text
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_create_view';
CREATE FUNCTION wr_create_view(name text, source text, config json) RETURNS text
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_create_view';
CREATE FUNCTION wr_create_view(name text, source text, config jsonb) RETURNS text
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_create_view';
CREATE FUNCTION wr_replace(name text, source text, config text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'wr_replace';
CREATE FUNCTION wr_replace(name text, source text, config json) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'wr_replace';
CREATE FUNCTION wr_replace(name text, source text, config jsonb) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'wr_replace';
CREATE FUNCTION wr_drop(name text, if_exists boolean) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'wr_drop';
CREATE FUNCTION wr_drop(name text) RETURNS text
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_drop';
CREATE FUNCTION wr_list() RETURNS TABLE (name text, kind text, source text, config jsonb)
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_list';

-- Users' views call these, so they stay as they are in every release.
CREATE FUNCTION _wr_windows_support(internal) RETURNS internal
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', '_wr_windows_support';
CREATE FUNCTION _wr_windows(source regclass, inputs regclass, definition text) RETURNS SETOF record
  LANGUAGE c STABLE SUPPORT _wr_windows_support AS 'MODULE_PATHNAME', '_wr_windows';
CREATE FUNCTION _wr_argument(index integer, sample anyelement) RETURNS anyelement
  LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', '_wr_argument';
CREATE FUNCTION _wr_lookup(lookup integer, place integer, sample anyelement, VARIADIC time_and_key "any")
  RETURNS anyelement LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', '_wr_lookup';
CREATE FUNCTION _wr_float(stored text, decimal_comma integer) RETURNS double precision
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', '_wr_float';
CREATE FUNCTION _wr_integer(stored text, decimal_comma integer) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', '_wr_integer';
CREATE FUNCTION _wr_unreadable(stored text, decimal_comma integer, whole integer) RETURNS boolean
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', '_wr_unreadable';
CREATE FUNCTION _wr_flag(stored text) RETURNS boolean
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', '_wr_flag';
CREATE FUNCTION _wr_tag(stored "any") RETURNS text
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', '_wr_tag';
CREATE FUNCTION _wr_is_missing(stored "any", marks text, decimal_comma integer) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', '_wr_is_missing';
