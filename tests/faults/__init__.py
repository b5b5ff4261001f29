"""Tiny projects with a fault planted in each, from which the triage fixtures are built."""
