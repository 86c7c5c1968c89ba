-- Drafts, annotations and charts
CREATE FUNCTION wr_chart(name text, field text, format text DEFAULT 'text') RETURNS text
  LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'wr_chart';
CREATE FUNCTION wr_chart(name text, field text, format text, options text) RETURNS text
  LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'wr_chart';
CREATE FUNCTION wr_chart(name text, field text, format text, options json) RETURNS text
  LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'wr_chart';
CREATE FUNCTION wr_chart(name text, field text, format text, options jsonb) RETURNS text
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

-- A regclass that takes the name of a missing table, so that a dump which leaves one out restores.
CREATE TYPE _wr_relation;
CREATE FUNCTION _wr_relation_in(cstring) RETURNS _wr_relation
  LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', '_wr_relation_in';
CREATE FUNCTION _wr_relation_out(_wr_relation) RETURNS cstring
  LANGUAGE internal STABLE STRICT AS 'regclassout';
CREATE TYPE _wr_relation (INPUT = _wr_relation_in, OUTPUT = _wr_relation_out, LIKE = oid);
CREATE CAST (_wr_relation AS oid) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (regclass AS _wr_relation) WITHOUT FUNCTION AS ASSIGNMENT;

-- A dump names a column, since restoring renumbers columns; a live table follows it by its number.
CREATE TABLE _wr_annotations (
  source _wr_relation,
  field name NOT NULL,
  column_number smallint NOT NULL,
  annotations jsonb NOT NULL,
  PRIMARY KEY (source, column_number)
);
SELECT pg_catalog.pg_extension_config_dump('_wr_annotations',
  'WHERE EXISTS (SELECT FROM pg_catalog.pg_class c WHERE c.oid = source AND c.relpersistence <> ''t'')');

-- A trigger guards it, because row-level security would stop every pg_dump but a superuser's.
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
  -- Only rows that this command has outdated are touched, so it waits for no other transaction.
  IF TG_EVENT = 'sql_drop' THEN
    DELETE FROM @extschema@._wr_annotations USING pg_event_trigger_dropped_objects()
    WHERE classid = 'pg_class'::regclass AND objid = source AND objsubid IN (0, column_number);
  ELSE
    UPDATE @extschema@._wr_annotations SET field = attname FROM pg_attribute
    WHERE attrelid = source AND attnum = column_number AND attname <> field AND NOT attisdropped;
  END IF;
END $$;

CREATE EVENT TRIGGER _wr_follow_columns ON ddl_command_end
WHEN TAG IN ('ALTER TABLE', 'ALTER VIEW', 'ALTER MATERIALIZED VIEW', 'ALTER FOREIGN TABLE', 'ALTER TYPE')
EXECUTE FUNCTION _wr_follow_columns();
CREATE EVENT TRIGGER _wr_forget_columns ON sql_drop EXECUTE FUNCTION _wr_follow_columns();
ALTER EVENT TRIGGER _wr_follow_columns ENABLE ALWAYS;
ALTER EVENT TRIGGER _wr_forget_columns ENABLE ALWAYS;

-- Whoever may update or delete can lock the table, and so stall the event triggers. Default
-- privileges may have given those rights to anyone.
DO $$
DECLARE
  grantee pg_catalog.regrole;
BEGIN
  FOR grantee IN
    SELECT DISTINCT acl.grantee FROM pg_catalog.pg_class c, pg_catalog.aclexplode(c.relacl) acl
    WHERE c.oid = '_wr_annotations'::pg_catalog.regclass::pg_catalog.oid
      AND acl.grantee <> c.relowner AND acl.grantee <> 0::pg_catalog.oid
  LOOP
    EXECUTE 'REVOKE ALL ON _wr_annotations FROM ' || grantee::pg_catalog.text || ' CASCADE';
  END LOOP;
END $$;
REVOKE ALL ON _wr_annotations FROM PUBLIC;
REVOKE ALL ON FUNCTION _wr_guard_annotation, _wr_follow_columns FROM PUBLIC;
-- Any role may dump, and restore its own tables.
GRANT SELECT, INSERT ON _wr_annotations TO PUBLIC;
