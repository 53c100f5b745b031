import gzip
import json
import zipfile

import numpy as np
import pytest
import safetensors.numpy
import tokenizers

from educe_jax.config.settings import Settings
from educe_jax.errors import UserError
from educe_jax.features.words import vector_files
from educe_jax.features.words.reader import WordReader
from educe_jax.features.words.vectors import load_vectors, restore_vectors

VECTORS = {"the": [1.0, 0.5], "café": [-2.0, 0.25]}
GLOVE = "the 1 0.5\ncafé -2 0.25\n".encode()
FILES = {
    "glove.txt": GLOVE,
    "windows.txt": b"\xef\xbb\xbf" + GLOVE.replace(b"\n", b" \r\n") + b"\r\n",
    "fasttext.vec": b"2 2\n" + GLOVE,
    "word2vec.bin": b"2 2\n"
    + b"".join(
        w.encode() + b" " + np.array(v, "<f4").tobytes() + b"\n" for w, v in VECTORS.items()
    ),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_every_format_gives_the_same_vectors(tmp_path, name, suffix):
    (path := tmp_path / (name + suffix)).write_bytes(
        gzip.compress(FILES[name]) if suffix else FILES[name]
    )
    assert {w: v.tolist() for w, v in vector_files.read_vectors(path, set()).items()} == VECTORS


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "no vectors"), (b"a 1 2\nb 1\n", "line 2 has 1 values"), (b"a 1 nan\n", "not finite")],
)
def test_a_damaged_file_names_the_cause(tmp_path, content, cause):
    (path := tmp_path / "vectors.txt").write_bytes(content)
    with pytest.raises(UserError, match=cause):
        vector_files.read_vectors(path, set())


def test_a_large_file_keeps_the_training_words_and_a_few_others(tmp_path, monkeypatch):
    monkeypatch.setattr(vector_files, "MAX_OTHER_WORDS", 2)
    (path := tmp_path / "vectors.txt").write_text("".join(f"{word} 1 2\n" for word in "abcde"))
    assert list(vector_files.read_vectors(path, {"e"})) == ["a", "b", "e"]


def test_a_token_table_gives_every_word_a_vector_of_its_own(tmp_path):
    pieces = ["[UNK]", "cafe", "play", "##ing"]
    tokenizer = tokenizers.BertWordPieceTokenizer(
        {p: i for i, p in enumerate([*pieces, "[SEP]", "[CLS]"])}
    )
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    table = np.eye(6, 32, dtype="f")
    safetensors.numpy.save_file(
        {"embeddings.word_embeddings.weight": table}, tmp_path / "model.safetensors"
    )
    words = ["playing", "cafe", "café", "😀", "😡", "\u200d"]
    vectors = load_vectors(str(tmp_path), set())
    found, covered = vectors.lookup(words)
    np.testing.assert_allclose(found[0], 6.5 * (table[2] + table[3]) / 2)
    assert np.isfinite(found).all() and len(np.unique(found, axis=0)) == len(words)
    assert covered.tolist() == [True, True, True, False, False, False]
    (saved := tmp_path / "saved").mkdir()
    vectors.save(saved)
    np.testing.assert_array_equal(restore_vectors(saved).lookup(words)[0], found)


def test_a_zip_gives_its_largest_file_or_the_one_named(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "glove.6B.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("glove.6B.1d.txt", "the 1\n")
        archive.writestr("glove.6B.2d.txt", GLOVE)
    assert {w: v.tolist() for w, v in vector_files.read_vectors(path, set()).items()} == VECTORS
    assert load_vectors(f"{path}/glove.6B.1d.txt", set()).table.tolist() == [[6.5]]
    with pytest.raises(UserError, match=r"holds glove\.6B\.1d\.txt, glove\.6B\.2d\.txt"):
        load_vectors(f"{path}/glove.6B.3d.txt", set())


def cased_model(folder):
    """In shards, of which only the table's is there, and named as ModernBERT names it."""
    pieces = ["[UNK]", "[SEP]", "[CLS]", "the", "The", "par", "##is", "Paris", "NASA"]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    tokenizers.BertWordPieceTokenizer(vocabulary, lowercase=False).save(f"{folder}/tokenizer.json")
    name = "model.embeddings.tok_embeddings.weight"
    shards = {"model.layers.0.attn.Wo.weight": "1.safetensors", name: "2.safetensors"}
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    safetensors.numpy.save_file({name: np.eye(9, dtype="f")}, folder / "2.safetensors")
    return str(folder)


def test_a_cased_table_is_read_in_the_spelling_that_it_knows(tmp_path):
    vectors = load_vectors(cased_model(tmp_path), set())
    words = ["the", "paris", "nasa"]
    np.testing.assert_array_equal(vectors.lookup(words)[0], 6.5 * np.eye(9)[[3, 7, 8]])
    (saved := tmp_path / "saved").mkdir()
    vectors.save(saved)
    np.testing.assert_array_equal(restore_vectors(saved).lookup(words)[0], vectors.lookup(words)[0])
    (saved / "spelling.json").unlink()  # As in format 1, which must answer as it did.
    assert restore_vectors(saved).lookup(["paris"])[0].nonzero()[1].tolist() == [5, 6]


def test_poor_coverage_and_cut_texts_are_counted_aloud(tmp_path, caplog):
    (path := tmp_path / "vectors.txt").write_bytes(GLOVE)
    texts = ["the unknown word here"] * 199 + ["the " * 600]
    read = WordReader.for_texts(texts, np.eye(2)[np.arange(200) % 2], Settings(vectors=str(path)))
    assert read.facts["vector_coverage"] == (199 + 600) / (4 * 199 + 600)
    assert read.encoded.lengths.tolist() == [4] * 199 + [512]
    assert "coverage is poor" in caplog.text and "1 of 200 training texts were cut" in caplog.text
    assert "coverage is poor" in read.facts["language_warnings"][0]
