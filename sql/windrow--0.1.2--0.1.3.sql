\echo Use "ALTER EXTENSION windrow UPDATE" to load this file. \quit
