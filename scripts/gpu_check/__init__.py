"""Builds, tests and times Hone on a GPU. docs/gpu-check.md has the method."""
