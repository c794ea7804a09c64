"""Puts marks and flags on rows: as a turn runs, on import, and on what was stored before."""
