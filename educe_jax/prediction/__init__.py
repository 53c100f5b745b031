"""A trained model: its decisions, its records and its saved form."""
