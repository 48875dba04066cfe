"""Measures Ondol beside Redis and Valkey. docs/benchmarks.md gives the method."""
