"""Whose fault a failed test is and whether it will fail again, and how well that can be told."""
