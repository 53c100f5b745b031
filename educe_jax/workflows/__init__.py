"""Whole jobs, start to end. The programs only parse flags and call these."""
