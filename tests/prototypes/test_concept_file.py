"""Reading and writing concepts.yaml, and numbering the concepts that it lists."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from educe_jax import UserError
from educe_jax.config.definitions import Correction, Definitions, Entry, Topic
from educe_jax.prototypes import concepts
from educe_jax.prototypes.editing import concept_file

PLAIN = "topics:\n  - name: Noise\n    examples: [It was far too loud., Nice and quiet.]\n"
ODD = st.sampled_from(["No", "1.10", "null", "a: b", "# x", "- y", "[a, b]", "*z", "it's", "~"])
TEXT = (ODD | st.text(st.characters(exclude_categories=["Cs"]))).map(lambda t: " ".join(t.split()))
TEXT = TEXT.filter(bool)


@given(TEXT, st.lists(TEXT, min_size=1, unique=True, max_size=4), TEXT)
def test_what_is_written_is_read_back_by_us_and_by_any_yaml_reader(name, examples, other):
    entries = Entry(other, 3, other, False, 0.125, -0.31), Entry("against", ignore=True)
    topics = (Topic(name, tuple(examples), True, False, entries),)
    text = concept_file.write(Definitions(topics, (Correction(other, name, other),), False))
    found = concept_file.parse(text, "a.yaml")
    assert found.topics == topics and not found.discover
    assert [own[:3] for own in found.corrections] == [(other, name, other)]
    assert yaml.safe_load(text)["topics"][0]["examples"] == examples


def test_names_that_yaml_would_convert_stay_text():
    text = "topics:\n- {name: No, examples: [1.10, on]}\n- {name: 1.10, examples: [null]}"
    found = concept_file.parse(text, "a.yaml").topics
    assert [topic[:2] for topic in found] == [("No", ("1.10", "on")), ("1.10", ("null",))]


def test_a_correction_finds_its_topic_however_the_accent_is_stored():
    text = PLAIN.replace("Noise", "Cafe\u0301") + "corrections: [{text: Hm., topic: caf\u00e9}]"
    found = concept_file.parse(text, "a.yaml")
    assert found.corrections[0].topic == found.topics[0].name


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_is_the_same(encoding, tmp_path):
    text = PLAIN.replace("Noise", "Café")
    (tmp_path / "a.yaml").write_text(text, encoding, newline="\r\n")
    assert concept_file.read(str(tmp_path / "a.yaml")) == concept_file.parse(text, "")


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("    aproved: true", "line 4: 'aproved' is no key; did you mean 'approved'?"),
        ("    approved: maybe", "line 4: expected true or false"),
        ("    name: Food", "line 4: `name` stands twice"),
        ("  - name: noise\n    examples: [Loud.]", "line 4: there is already a topic"),
        ("  - name: Food", "line 4: the topic 'Food' needs at least one example"),
        ("  - name: Food\n    examples:", "line 4: the topic 'Food' needs at least one example"),
        (
            "  - name: Food\n    examples:\n      - Note: cold",
            "line 6: expected a text; put quotes",
        ),
        ("\t- name: Food", "line 4: found character"),
        ("corrections:\n- {text: Loud., topic: Nois}", "line 5: there is no topic 'Nois'; did"),
        ("corrections:\n- {text: Loud, very loud, topic: Noise}", "line 5: .* with a comma"),
        ("corrections:\n- {text: Loud.}", "line 5: a correction needs"),
        ("discover: !!python/name:os.getcwd x", "line 4: expected true or false"),
        ("corrections: " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_gets_its_line_and_its_cause(more, message):
    with pytest.raises(UserError, match=message):
        concept_file.parse(PLAIN + more, "a.yaml")


@pytest.mark.parametrize(
    "typed",
    [
        *("Order #1234 never arrived.", "Order # 1234", "I pressed the # key.", "Great.  #blessed"),
        *("#1 worst", "!Urgent my parcel is late", "! help", "!!! late", "&more fees", "*sigh* no"),
        *(
            "| late",
            "> 5 days late",
            ">5",
            "@shop help",
            "%50 off",
            "`code` fails",
            "? why",
            "- no",
        ),
        *("[urgent] late", "[urgent late", "{name} was left in", '"Fresh" it was not', "'Tis late"),
    ],
)
@pytest.mark.parametrize("line", ["    - {}", "- name: {}"])
def test_a_text_that_yaml_would_change_is_refused_with_its_line(typed, line):
    text = f"topics:\n- name: A\n  examples:\n    - Hm.\n{line.format(typed)}\n"
    text += "    - The kids'\n" if line.startswith(" ") else "  examples: [Eh.]\n"
    with pytest.raises(UserError, match="line 5: .*quotes"):
        concept_file.parse(text, "a.yaml")


def test_real_comments_quotes_and_aliases_are_read(caplog):
    text = """\
#Mine.
topics: #two
- name: &n Noise  # in 5 of 9 texts
  approved: true #sure
  examples: &e
  - Too loud. # 1 of many.
  # - Left out.
  - "Order #1" #quoted
  - C# is fine & so is 5*!
  - >
    Two lines,
    - with #2.
- {name: B, examples: *e}
corrections: #one
- text: Hm
  topic: *n
"""
    found = concept_file.parse(text, "a.yaml")
    examples = "Too loud.", "Order #1", "C# is fine & so is 5*!", "Two lines, - with #2."
    assert [topic[:2] for topic in found.topics] == [("Noise", examples), ("B", examples)]
    assert not caplog.text
    assert concept_file.parse(PLAIN.replace("Noise", "Noise # mine"), "a").topics[0].name == "Noise"
    assert "line 2: '# mine' is taken for a comment" in caplog.text


def test_two_spellings_of_a_name_in_an_old_model_are_written_apart():
    topics = Topic("Caf\u00e9", ("A.",)), Topic("Cafe\u0301", ("B.",))
    text = concept_file.write(Definitions(topics, (Correction("Hm.", "Cafe\u0301"),)))
    found = concept_file.parse(text, "a.yaml")
    assert found.topics[1].name == found.corrections[0].topic == "Cafe\u0301 2"


def test_the_hash_follows_the_contents_alone():
    file = concept_file.parse(PLAIN + "corrections: [{text: Hm., topic: Noise}]", "a.yaml")
    again = concept_file.parse(concept_file.write(file), "b.yaml")
    others = file._replace(ignore_words=("AP",)), file._replace(corrections=())
    assert len(set(map(concept_file.content_hash, [file, again, *others]))) == 3
    assert concept_file.content_hash(file) == concept_file.content_hash(again)


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        ("", "", []),
        ("name: Food", "name: Meals", ["Meals"]),
        ("- Tasty.", "- Tasty.\n      - Bland.", ["Food"]),
        ("id: 1,", "id: 1, name: Yum,", ["Food"]),
        ("id: 1,", "id: 1, ignore: true,", ["Food"]),
        ("id: 1,", "id: 0,", ["Food"]),
        ("\ncorrections:", "\ndiscover: false", ["Food"]),
        ("\ncorrections:", "\n  - {name: Mine, approved: false, examples: [Hm.]}", ["Mine"]),
    ],
)
def test_training_replaces_only_what_it_found_and_nobody_changed(old, new, kept):
    noise = Topic("Noise", ("Loud.",), True, False, (Entry("for", 0),))
    food = Topic("Food", ("Tasty.",), False, False, (Entry("for", 1),))
    text = concept_file.write(Definitions((noise, food))).replace(old, new)
    for saved in (text, yaml.safe_dump(yaml.safe_load(text))):
        topics = concept_file.parse(saved, "a.yaml").for_training().topics
        assert [topic.name for topic in topics] == ["Noise", *kept]


def test_unapproved_topics_are_found_anew_only_once_some_are_approved():
    found, own, good = Topic("a", (), False), Topic("b", ()), Topic("c", (), True)
    assert Definitions((found, own)).for_training().topics == (found, own)
    assert Definitions((found, own, good)).for_training().topics == (own, good)


def test_approved_concepts_keep_their_ids_and_the_others_their_order():
    topics = [Topic("a", ()), Topic("b", (), approved=True), Topic("c", ())]
    required = {(0, 0): Entry("", 7), (0, 1): Entry("", 5), (1, 0): Entry("", 2)}
    required |= {(1, 1): Entry("", ignore=True), (2, 0): Entry("", 7)}
    owners = concepts.number(required | {(2, 1): Entry("")}, topics, 2)
    assert owners.tolist() == [[1, 0], [2, -1], [1, 3]]
