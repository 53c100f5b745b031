"""The prototype model of format 2, kept so that its models open and its unfinished runs end.

It reads whole sentences. No new run starts here, and nothing else builds on it.
"""
