"""Users' tables: their formats, columns, labels and numbers."""
