"""How results are shown: the HTML report, the terminal, notebooks and CSV."""
