"""A plain baseline: TF-IDF of words and pairs, into logistic and ridge regression."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge

from dialogue_server.affect.circumplex import EMOTIONS, PAPER_TABLE, Point
from dialogue_server.training.corpora import Dialogue
from dialogue_server.training.report.scoring import Outcome


def score_baseline(training: list[Dialogue], dialogues: list[Dialogue]) -> list[Outcome]:
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=3, sublinear_tf=True)
    features = words.fit_transform(map(_text, training))
    labels = [dialogue.exchanges[0].emotion for dialogue in training]
    classes = LogisticRegression(C=5, max_iter=200).fit(features, labels)
    points = Ridge().fit(features, [PAPER_TABLE[label] for label in labels])
    unseen = words.transform(map(_text, dialogues))
    probs = np.zeros((len(dialogues), len(EMOTIONS)))
    probs[:, [EMOTIONS.index(name) for name in classes.classes_]] = classes.predict_proba(unseen)
    openings = classes.predict(words.transform(_text(d.opening()) for d in dialogues))
    return [
        Outcome(dialogue.exchanges[0].emotion, prob, Point(*point), opening)
        for dialogue, prob, point, opening in zip(
            dialogues, probs, points.predict(unseen), openings, strict=True
        )
    ]


def _text(dialogue: Dialogue) -> str:
    return " ".join([dialogue.situation or "", *(exchange.said for exchange in dialogue.exchanges)])
