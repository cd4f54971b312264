"""What the benchmarks share: tables, side-by-side timing, R, and the peers' forests."""
