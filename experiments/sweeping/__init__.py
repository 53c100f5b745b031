"""The steps of a sweep: spec, planning, running, summary, then tables and plots."""
