"""Saved results. docs/saving.md describes the format."""
