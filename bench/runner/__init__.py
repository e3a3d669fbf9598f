"""The benchmark's runner. See bench/README.md."""
