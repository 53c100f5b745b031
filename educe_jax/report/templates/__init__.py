"""Jinja templates, styles and the script of the report. A package, so that they are installed."""
