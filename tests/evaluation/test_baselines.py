import numpy as np
from sklearn.svm import LinearSVC

from educe_jax.evaluation import linear, ngrams
from educe_jax.runtime.text.tokens import split_words
from tests import planted


def test_the_svm_is_scikit_learns_on_the_same_features():
    texts, labels = planted.corpus(120)
    labels[:30] = labels[1:31]
    found = ngrams.tfidf(texts, 90, split_words)
    spelt = (found.words @ found.spellings).toarray()
    np.testing.assert_allclose(np.linalg.norm(spelt, axis=1), 1, rtol=1e-4)
    features = np.hstack([found.terms.toarray(), spelt])
    svm = LinearSVC(tol=1e-6).fit(features[:90], labels[:90])
    targets = (np.array(labels[:90])[:, None] == svm.classes_).astype(np.uint8)
    ours = linear.predict(found, targets, np.ones(90))
    np.testing.assert_allclose(ours, svm.decision_function(features[90:]), atol=0.05)
