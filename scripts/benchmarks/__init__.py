"""Times Hone beside its peers. docs/benchmarks.md has the method."""
