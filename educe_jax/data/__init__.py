"""From files to padded batches: tables, tokens, word vectors and the published data sets."""
