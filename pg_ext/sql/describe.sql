-- Drafts, annotations and charts
CREATE FUNCTION wr_chart(name text, field text, format text DEFAULT 'text') RETURNS text
  LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'wr_chart';
CREATE FUNCTION wr_draft(source text, config text DEFAULT NULL) RETURNS json
  LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'wr_draft';
CREATE FUNCTION wr_draft(source text, config json) RETURNS json
  LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'wr_draft';
CREATE FUNCTION wr_draft(source text, config jsonb) RETURNS json
  LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'wr_draft';
CREATE FUNCTION wr_annotate(source text, field text, annotations text) RETURNS jsonb
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_annotate';
CREATE FUNCTION wr_annotate(source text, field text, annotations json) RETURNS jsonb
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_annotate';
CREATE FUNCTION wr_annotate(source text, field text, annotations jsonb) RETURNS jsonb
  LANGUAGE c AS 'MODULE_PATHNAME', 'wr_annotate';
CREATE FUNCTION wr_schema(name text) RETURNS TABLE (field text, type text, annotations jsonb)
  LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'wr_schema';

-- A dump names a column, since restoring renumbers columns; a live table follows it by its number.
CREATE TABLE _wr_annotations (
  source regclass,
  field name NOT NULL,
  column_number smallint NOT NULL,
  annotations jsonb NOT NULL,
  PRIMARY KEY (source, column_number)
);
SELECT pg_catalog.pg_extension_config_dump('_wr_annotations',
  'WHERE EXISTS (SELECT FROM pg_catalog.pg_class c WHERE c.oid = source AND c.relpersistence <> ''t'')');

-- A trigger guards it, because row-level security would stop every pg_dump but a superuser's.
GRANT SELECT, INSERT, UPDATE, DELETE ON _wr_annotations TO PUBLIC;

CREATE FUNCTION _wr_guard_annotation() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  foreign_table regclass := (
    SELECT min(oid) FROM pg_class WHERE oid IN (OLD.source, NEW.source) AND NOT pg_has_role(relowner, 'USAGE'));
BEGIN
  IF foreign_table IS NOT NULL THEN
    RAISE insufficient_privilege USING MESSAGE = format('wr_annotate: must be owner of %s', foreign_table);
  ELSIF TG_OP = 'DELETE' THEN
    RETURN OLD;
  END IF;
  NEW.column_number := (SELECT attnum FROM pg_attribute WHERE attrelid = NEW.source AND attname = NEW.field);
  -- A partial restore may lack the column.
  RETURN CASE WHEN NEW.column_number IS NOT NULL THEN NEW END;
END $$;

CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE ON _wr_annotations
FOR EACH ROW EXECUTE FUNCTION _wr_guard_annotation();

CREATE FUNCTION _wr_follow_columns() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  DELETE FROM @extschema@._wr_annotations WHERE NOT EXISTS (
    SELECT FROM pg_attribute WHERE attrelid = source AND attnum = column_number AND NOT attisdropped);
  UPDATE @extschema@._wr_annotations SET field = attname
  FROM pg_attribute WHERE attrelid = source AND attnum = column_number AND attname <> field;
END $$;

CREATE EVENT TRIGGER _wr_follow_columns ON ddl_command_end
WHEN TAG IN ('ALTER TABLE', 'ALTER VIEW', 'ALTER MATERIALIZED VIEW', 'ALTER FOREIGN TABLE',
             'DROP TABLE', 'DROP VIEW', 'DROP MATERIALIZED VIEW', 'DROP FOREIGN TABLE')
EXECUTE FUNCTION _wr_follow_columns();
