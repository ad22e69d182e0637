"""The rewrites."""
