"""Files to labelled rows and splits. Nothing here knows a model."""
