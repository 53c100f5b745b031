"""Which encoder some texts get. They are model-written."""

import csv
from pathlib import Path

import pytest

from educe_jax.config import defaults
from educe_jax.runtime.text import languages

EVERYDAY = Path(__file__).parents[1] / "fixtures/everyday"
SHORT = {
    "hr": "Paket još nije stigao.|Ne mogu ući.|Naplatili ste mi dvaput.|Želim povrat novca.",
    "ms": "Bungkusan belum sampai.|Tidak boleh log masuk.|Saya dicaj dua kali.|Barang ini rosak.",
    "id": "Paket belum datang.|Saya tidak bisa masuk.|Saya ditagih dua kali.|Barangnya rusak.",
    "no": "Pakken har ikke kommet.|Den virker ikke.|Jeg ble trukket to ganger.|Varen er ødelagt.",
    "zh": "还没到货|无法登录|扣了两次钱|质量太差",
    "de": "Paket fehlt noch.|Ware ist kaputt.|Bitte Geld zurück.|Falsche Größe.",
    "fr": "Colis non reçu.|Produit cassé.|Je veux un remboursement.|Trop petit.",
}  # fmt: skip


def texts_of(name):
    with (EVERYDAY / name).open(encoding="utf-8", newline="") as file:
        return [row["text"] for row in csv.DictReader(file)]


def test_short_spanish_rows_among_english_ones_are_noticed():
    found = languages.find(texts_of("mixed_train.csv"))
    assert found == ("en", "es")
    assert defaults.sentence_encoder(found) == defaults.MULTILINGUAL_ENCODER


@pytest.mark.parametrize("code", SHORT)
@pytest.mark.parametrize("english", [0, 25])
def test_a_language_with_close_relatives_or_short_texts_is_not_english(code, english):
    found = languages.find(texts_of("levels.csv")[:english] + SHORT[code].split("|"))
    assert defaults.sentence_encoder(found) == defaults.MULTILINGUAL_ENCODER
    assert (defaults.word_vectors(found) == defaults.WORD_VECTORS) == bool(english)


def test_rare_languages_count_together():
    foreign = [listed.split("|")[2] for listed in SHORT.values()]
    assert len(languages.find(texts_of("levels.csv")[:70] + foreign)) == 2


def test_english_with_codes_scraps_and_a_stray_text_stays_english():
    odd = ["N/A", "ok", "12345", "SKU-88213-XL", "👍", "???", "", "lol", "Ramon Ortega"] * 5
    found = languages.find([*texts_of("levels.csv"), *odd, "La mesa tiene arañazos."])
    assert defaults.sentence_encoder(found) == defaults.ENGLISH_ENCODER
    assert languages.find(odd) == ("en",)
