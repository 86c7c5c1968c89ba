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
