"""Scores, concept quality and faithfulness checks."""
