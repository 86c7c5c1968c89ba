"""Tests of views and streams across shards, on real servers."""
