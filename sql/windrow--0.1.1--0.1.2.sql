\echo Use "ALTER EXTENSION windrow UPDATE" to load this file. \quit

CREATE FUNCTION wr_zone_rules() RETURNS text
  LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'wr_zone_rules';

-- Annotations
DROP EVENT TRIGGER _wr_follow_columns;
DROP FUNCTION _wr_follow_columns;

-- A regclass that takes the name of a missing table, so that a dump which leaves one out restores.
CREATE TYPE _wr_relation;
CREATE FUNCTION _wr_relation_in(cstring) RETURNS _wr_relation
  LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', '_wr_relation_in';
CREATE FUNCTION _wr_relation_out(_wr_relation) RETURNS cstring
  LANGUAGE internal STABLE STRICT AS 'regclassout';
CREATE TYPE _wr_relation (INPUT = _wr_relation_in, OUTPUT = _wr_relation_out, LIKE = oid);
CREATE CAST (_wr_relation AS oid) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (regclass AS _wr_relation) WITHOUT FUNCTION AS ASSIGNMENT;
ALTER TABLE _wr_annotations ALTER source TYPE _wr_relation;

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

-- Views get the rule for types. This stays last, as it needs the rest of the extension.
CREATE FUNCTION _wr_upgrade_views() RETURNS text
  LANGUAGE c AS 'MODULE_PATHNAME', '_wr_upgrade_views';
SELECT _wr_upgrade_views();
DROP FUNCTION _wr_upgrade_views;
