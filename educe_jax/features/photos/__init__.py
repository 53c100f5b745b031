"""Photos as regions, each with the features of a pretrained network."""
