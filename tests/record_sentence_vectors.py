"""Writes tests/fixtures/sentence_vectors.json. It needs sentence-transformers."""

import json
from pathlib import Path

MODELS = (
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "intfloat/e5-small-v2",
)
SENTENCES = ["My parcel is LATE.", "Die Tür öffnet nicht 😀", "word and " * 400]
FILE = Path(__file__).parent / "fixtures/sentence_vectors.json"
STRIDE = 12  # Every so many of a vector's numbers are kept.

if __name__ == "__main__":
    from sentence_transformers import SentenceTransformer

    vectors = {name: SentenceTransformer(name).encode(SENTENCES)[:, ::STRIDE] for name in MODELS}
    FILE.write_text(json.dumps({k: v.astype(float).round(5).tolist() for k, v in vectors.items()}))
