"""Benchmarks. Run each as ``python -m benchmarks.NAME``; it prints a table and writes it."""
