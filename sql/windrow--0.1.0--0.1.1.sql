\echo Use "ALTER EXTENSION windrow UPDATE" to load this file. \quit

-- The functions are declared as before; only the library differs.
