"""Mails, chats and quoted replies. Their texts are model-written."""

import json
from email.message import EmailMessage

import pytest

from educe_jax.data import messages, replies
from tests.data.tables.test_reading import as_csv, texts
from tests.data.test_real_files import load

BODY = "The café charged me twice, and " + "nobody answers " * 6 + "at all."
HEADERS = "From: Ann\nSent: 2 April\nTo: Help\nSubject: Old\n\nold"


def mail(charset="utf-8", encoding="base64", subtypes=("plain",)):
    message = EmailMessage()
    message["From"], message["Subject"] = "ann@example.com", "Rückgabe"
    forms = {"plain": BODY, "html": f"<style>p {{color: red}}</style><p>{BODY}</p>"}
    for at, subtype in enumerate(subtypes):
        add = message.add_alternative if at else message.set_content
        add(forms[subtype], subtype=subtype, charset=charset, cte=encoding)
    message.add_attachment("Not the message.", filename="notes.txt")
    return message.as_bytes()


@pytest.mark.parametrize("subtypes", [["plain"], ["html"], ["plain", "html"]])
@pytest.mark.parametrize("encoding", ["base64", "quoted-printable", "8bit"])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-1"])
def test_a_mail_is_its_subject_and_body_wherever_it_stands(tmp_path, charset, encoding, subtypes):
    raw, expected = mail(charset, encoding, subtypes), f"Rückgabe\n\n{BODY}"
    (tmp_path / "1.txt").write_bytes(b"MIME-Version: 1.0\n" + raw)
    assert texts(tmp_path / "2.eml", raw) == [expected]
    assert texts(tmp_path) == [expected] * 2
    assert texts(tmp_path / "a.csv", as_csv([["text"], [raw.decode(charset)]])) == [expected]


@pytest.mark.parametrize("end", [b"\r\n", b"\r"])
def test_a_mail_may_have_any_line_ends(end):
    raw = mail(encoding="quoted-printable").replace(b"\n", end)
    assert messages.mail_text(raw) == f"Rückgabe\n\n{BODY}"


def test_folders_of_mails_are_classes():
    corpus = load("more_exports/mail")
    assert corpus.train.targets.sum(0).tolist() == [8, 8, 8]
    assert all(text.count("\n\nHello, ") == 1 and "=" not in text for text in corpus.train.inputs)


def test_a_chat_is_its_turns_in_order():
    chat = load("more_exports/chats.jsonl", text_column="messages").train.inputs[0]
    assert chat.split("\n\n")[:2] == [
        "Hello, how can I help?",
        "My card was charged twice for one order.",
    ]


@pytest.mark.parametrize("form", [list, json.dumps, repr])
@pytest.mark.parametrize(
    "turns",
    [
        [{"role": "user", "content": "Hi"}, {"role": "tool"}, {"role": "bot", "content": "Yes?"}],
        [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Yes?"}],
        [{"role": "a", "content": [{"text": "Hi"}, {"url": "x"}]}, {"role": "b", "text": "Yes?"}],
    ],
)
def test_each_turn_ends_a_sentence(form, turns):
    assert messages.written(form(turns)) == "Hi.\n\nYes?"


@pytest.mark.parametrize(
    "text", ['[{"id": 1, "message": "timeout"}]', "MIME-Version: 1.0 is missing.\nWhy?", "[{"]
)
def test_what_only_resembles_a_chat_or_mail_stays(text):
    assert messages.written(text) == text


@pytest.mark.parametrize(
    "quoted",
    [
        "\n\nOn 2 April 2025, Ann <ann@example.com> wrote:\n> old\n>\n> old",
        "\n\nOn 2 April 2025, Ann\n<ann@example.com> wrote:\r\n\r\nold",
        "\nAm 02.04.2025 um 09:14 schrieb Ann:\n> alt",
        "\n> old\n>> older",
        f"\n\n-----Original Message-----\n{HEADERS}",
        f"\n________________________________\n{HEADERS}",
        " -----Original Message----- From: Ann old",
    ],
)
def test_only_the_new_message_is_left(quoted):
    assert replies.without_quoted(f"New.{quoted}") == "New."


def test_an_answer_below_a_quotation_keeps_its_offset():
    assert replies.without_quoted("> old\nNew.") == "     \nNew."


@pytest.mark.parametrize("text", ["> Only a quotation.\n", "From: Leeds\nTo: York", "a > b\n>5 kg"])
def test_other_texts_stay_whole(text):
    assert replies.without_quoted(text) == text


def test_training_warns_of_quoted_replies_or_drops_them(caplog):
    dropped = load("more_exports/quoted_replies.csv", quoted_replies="drop").train.inputs
    assert dropped == load("more_exports/plain.csv").train.inputs
    assert "--quoted_replies" not in caplog.text
    assert all("\n" in text for text in load("more_exports/quoted_replies.csv").train.inputs)
    assert "--quoted_replies=drop" in caplog.text
