"""Leanings, sides, topics and names, each on data whose answer is known."""

import numpy as np
import pytest
from scipy import optimize
from sklearn.linear_model import Ridge

from educe_jax.config.definitions import Topic
from educe_jax.config.models.prototypes import PrototypeConfig
from educe_jax.config.settings import PROTOTYPE_ABLATIONS, Settings
from educe_jax.data.examples import Corpus, Examples
from educe_jax.prototypes import fitting, leanings, placing, scales, tuning
from educe_jax.prototypes.topics import examples, nouns, view
from educe_jax.runtime.encoded import unit
from educe_jax.runtime.prototypes.sides import Sides
from educe_jax.runtime.prototypes.terms import Vocabulary
from educe_jax.tasks import TASKS
from educe_jax.training import loop
from educe_jax.workflows import preparing
from tests import tiny_encoder

RNG = np.random.default_rng(0)
WORDS = ["".join(RNG.choice(list("abcdefgh"), 3)) for _ in range(400)]
TEXTS = ["\n\n".join(" ".join(RNG.choice(WORDS, 5)) for _ in range(1 + n % 3)) for n in range(150)]
LABELS = np.random.default_rng(1).integers(3, size=150)


@pytest.fixture(scope="module")
def prepare(tmp_path_factory):
    encoder = str(tiny_encoder.write(tmp_path_factory.mktemp("encoder"), TEXTS))

    def prepared(task, targets, **settings):
        rows, labels = Examples(TEXTS, targets), tuple("abc"[: targets.shape[1]])
        train, held = rows.take(np.arange(120)), rows.take(np.arange(120, 150))
        corpus = Corpus(task, labels, train, held, validation_was_held_out=True)
        return preparing.prepare(corpus, Settings(model="prototypes", vectors=encoder, **settings))

    return prepared


def test_terms_weigh_their_idf_over_the_root_of_their_number():
    vocabulary = Vocabulary.of([["late", "bus"], ["late"], ["bus"], ["a", "bus"]], 100)
    assert set(vocabulary.terms) == {"late", " late", "late-", "bus"}
    idf = np.log(4 / np.array([2, 3])) + 1
    found = vocabulary.weigh([["bus", "new"]])  # bus, new and two pairs.
    expected = idf[1] / np.average(idf, weights=[6, 3]) / 2
    assert found.ids.tolist() == [vocabulary.columns["bus"]]
    assert found.weights == pytest.approx([expected])


def features(*parts):
    pooled = map(leanings.pooled, parts)
    return np.vstack([np.c_[vectors, terms.toarray()] for vectors, terms in pooled]).astype(float)


def test_the_leanings_of_a_scale_are_a_ridge_regression_on_all_rows_or_blind_to_some(prepare):
    values = RNG.normal(size=(150, 1))
    prepared = prepare("regression", values)
    learner = tuning.learner_of(prepared, Sides(TASKS["regression"], 1))
    fitted, x = learner.fit(learner.out_of_fold()[1]), features(prepared.train, prepared.validation)
    y = (values - values[:120].mean()) / values[:120].std()
    for name, rows in (("blind", 120), ("leanings", 150)):
        ridge = Ridge(PrototypeConfig.ridge_of_tone, fit_intercept=False).fit(x[:rows], y[:rows])
        found = np.r_[fitted[name].vector, fitted[name].terms]
        np.testing.assert_allclose(found.ravel(), ridge.coef_.ravel(), atol=0.01)


def test_the_leanings_of_subjects_are_an_svm_with_one_bias(prepare):
    prepared = prepare("classes", np.eye(3, dtype=np.uint8)[LABELS])
    found = tuning.learner_of(prepared, Sides(TASKS["classes"], 3)).on_training_rows()
    x, signs = features(prepared.train), 2 * np.eye(3)[LABELS[:120]] - 1

    is_term = np.arange(x.shape[1])[:, None] >= tiny_encoder.SIZE
    ridge = PrototypeConfig.ridge_of_subjects * np.where(is_term, 8, 1)

    def loss(flat):
        weights = flat[1:].reshape(-1, 3)
        short = np.maximum(1 - signs * (x @ weights + flat[0]), 0)
        gradient = np.r_[-(short * signs).sum(), (ridge * weights - x.T @ (short * signs)).ravel()]
        return ((short**2).sum() + (ridge * weights**2).sum()) / 2, gradient

    best = optimize.minimize(loss, np.zeros(1 + 3 * x.shape[1]), jac=True, method="L-BFGS-B").x
    np.testing.assert_allclose(np.r_[found.vector, found.terms].ravel(), best[1:], atol=0.02)
    np.testing.assert_allclose(found.bias, best[0], atol=0.02)


@pytest.fixture
def memorising(monkeypatch):
    """Lets the terms learn random labels by heart, so that a leak would show."""
    monkeypatch.setattr(PrototypeConfig, "enough_term_uses", 1)


@pytest.mark.usefixtures("memorising")
@pytest.mark.parametrize(("ablation", "has_leaked"), [("none", False), ("no_folds", True)])
def test_a_training_clauses_leaning_has_not_seen_its_label(prepare, ablation, has_leaked):
    prepared = prepare("classes", np.eye(3, dtype=np.uint8)[LABELS], ablation=ablation)
    found, _ = tuning.learner_of(prepared, Sides(TASKS["classes"], 3)).out_of_fold()
    agreement = np.mean(found.argmax(1) == LABELS[prepared.train.text_of_word()])
    assert agreement > 0.7 if has_leaked else agreement < 0.42


@pytest.mark.usefixtures("memorising")
def test_the_validation_rows_are_scored_by_leanings_that_never_saw_them(prepare):
    prepared = prepare("classes", np.eye(3, dtype=np.uint8)[LABELS])
    model = fitting.fit(prepared, loop.Hooks())[0]
    blind, final = (
        np.mean(own.decide(own.reader.encode(TEXTS[120:])).logits.argmax(1) == LABELS[120:])
        for own in (model.for_validation, model)
    )
    clauses = model.reader.encode(TEXTS[120:])
    labels = LABELS[120:][clauses.text_of_word()]
    assert np.mean(model.leanings(clauses).argmax(1) == labels) > 0.7
    assert np.mean(model.leanings(prepared.validation).argmax(1) == labels) < 0.5
    assert blind < 0.55 and blind <= final


@pytest.mark.parametrize("ablation", PROTOTYPE_ABLATIONS)
def test_every_ablation_gives_a_model_whose_sums_are_exact(prepare, ablation):
    prepared = prepare("classes", np.eye(3, dtype=np.uint8)[LABELS], ablation=ablation)
    model, _, prepared = fitting.fit(prepared, loop.Hooks())
    decision = model.decide(prepared.validation)
    expected, counts = np.tile(model.base, (30, 1)), decision.selected
    parts = decision.reasons.amount[counts, None] * model.weights[decision.reasons.concept[counts]]
    np.add.at(expected, prepared.validation.text_of_word()[counts], parts)
    assert counts.any() and (decision.logits == expected).all()


@pytest.mark.parametrize(
    ("labels", "lie_on_a_line", "positions"),
    [
        (["1", "10", "2", "4"], True, (-1, 1, -7 / 9, -1 / 3)),
        (["1 star", "2 stars", "3 stars", "4 stars"], False, ()),  # Numbers that are only ids.
        (["negative", "very_positive", "Neutral", "positive"], True, (-1, 1, -1 / 3, 1 / 3)),
        (["post", "bills", "login", "other"], True, ()),
    ],
)
def test_an_order_needs_both_the_names_and_the_texts(labels, lie_on_a_line, positions):
    targets = np.eye(4)[np.arange(400) % 4]
    means = np.outer(positions or range(4), np.ones(4)) if lie_on_a_line else np.eye(4)
    vectors = targets @ means + RNG.normal(size=(400, 4))
    found = scales.may_be_ordered(labels) and scales.positions(
        labels, targets, vectors, np.eye(4)[0]
    )
    assert (found or ()) == pytest.approx(positions)


@pytest.mark.parametrize(
    ("labels", "axis", "is_scale"),
    [(["0", "1"], 0, True), (["0", "1"], 1, False), (["neg", "pos"], 1, True)],
)
def test_two_classes_are_a_scale_only_if_they_differ_in_tone(labels, axis, is_scale):
    targets = np.eye(2)[np.arange(400) % 2]
    vectors = targets[:, :1] * np.eye(4)[axis] + RNG.normal(0, 0.3, (400, 4))
    assert scales.positions(labels, targets, vectors, np.eye(4)[0]) == (-1, 1) * is_scale


def test_the_view_is_blind_to_tone():
    tone, vectors = RNG.choice([-1.0, 1.0], (4000, 1)), RNG.normal(size=(4000, 4))
    matrix = view.without_tone(vectors + tone * [3, 0, 0, 0], tone)
    np.testing.assert_allclose(matrix, np.diag([0, 1, 1, 1]), atol=0.03)


def test_examples_balance_each_other_and_are_not_repeated():
    seen = unit(np.array([[1, 0.2], [1, 0.2], [1, 0.3], [1, -0.3], [1, -0.4]]))
    texts = ["It was too loud.", "it was too loud", "Far too noisy here.", "A quiet room."]
    assert examples.pick(seen, [*texts, "Nice and calm."], 2) == [0, 3]


@pytest.mark.parametrize(
    "detail",
    [
        *("07700 900095", "+44 (0)20 7946 0018", "4111-1111-1111-1111", "12-34-56"),
        *("a.nobody@example.com", "@nobody", "https://example.com/u/nobody", "AB1 2CD"),
        *("14 Mockridge Lane", "GB29NWBK60161331926819"),
    ],
)
def test_an_example_holds_no_contact_detail_even_if_every_excerpt_does(detail):
    (found,) = examples.picked(np.ones((1, 2)), [f"Please use {detail} from now on."], 3)
    assert found.replace("…", "").split() == ["Please", "use", "from", "now", "on."]


def named(texts):
    phrases = nouns.phrases(texts, np.arange(len(texts)), "en", 3)
    return nouns.topic_name(nouns.things(phrases), phrases, np.ones(len(texts), bool))[0]


def test_a_name_is_the_whole_noun_phrase_or_a_short_list_of_them():
    words = ("great", "long", "dull", "great")
    assert named([f"The noise level was {word}." for word in words]) == "Noise level"
    staff = [f"Our {who} was {word}." for who in ("waiter", "waiter", "chef") for word in words]
    assert named([*staff, *["The waiters left."] * 3]) == "Waiter, chef"


def test_no_firm_handle_person_or_rare_word_is_a_thing():
    texts = [
        *(f"@skyhop the {word} flight was late with Skyhop" for word in ("red", "slow", "main")),
        *(f"{word} the Acme rep that skyhop is with Ondra" for word in ("Ask", "Tell", "Call")),
        *["My PIN is on the zeppelin."] * 2,
        "I lost my PIN.",
    ]
    found = nouns.things(nouns.phrases(texts, np.arange(len(texts)), "en", 3))
    assert {noun.written for noun in found} <= {"flight", "PIN", "rep"}
    assert {"flight", "PIN"} <= {noun.written for noun in found}
    assert {"@skyhop", "Acme", "Ondra"} <= set(nouns.proper_names(texts, "en", 3))


@pytest.mark.parametrize(
    ("size", "cosine", "expected"), [(12, 0.4, True), (4, 0.4, False), (4, 0.5, True)]
)
def test_a_narrow_topic_with_few_examples_displaces_no_broad_one(size, cosine, expected):
    cluster, centre = np.array([[1.0, 0]]), np.array([[cosine, (1 - cosine**2) ** 0.5]])
    topics = [Topic("Rude staff", ("The waiter was rude.",) * size)]
    assert placing.covers(np.eye(2), cluster, topics, centre).tolist() == [[expected]]
