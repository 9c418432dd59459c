"""The three ways to order people. None of them decides a match."""

import warnings
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from app.biometrics.image import Floats
from app.biometrics.matching.parameters import SEARCH

Labels = NDArray[np.intp]  # each gallery template's person, numbered from 0 without gaps


# scikit-learn warns that so many classes suggest regression. One sample per person is normal here.
warnings.filterwarnings("ignore", "The number of unique classes is greater than 50%")


class Matcher(StrEnum):
    COSINE = "cosine"
    EUCLIDEAN = "euclidean"
    SVM = "svm"


def negative_distances(probes: Floats, gallery: Floats, similarities: Floats) -> Floats:
    """Minus the Euclidean distances. They are computed from the re-ranked similarities."""
    probe_norms = np.linalg.norm(probes, axis=1)[:, None]
    gallery_norms = np.linalg.norm(gallery, axis=1)
    squares = probe_norms**2 + gallery_norms**2 - 2 * probe_norms * gallery_norms * similarities
    return np.asarray(-np.sqrt(np.maximum(squares, 0)))


def best_per_person[Number: (np.float32, np.float64)](
    scores: NDArray[Number], labels: Labels
) -> NDArray[Number]:
    """(..., templates) scores -> (..., people): each person's highest score."""
    counts = np.bincount(labels)
    grouped = scores.take(labels.argsort(kind="stable"), -1)
    return np.maximum.reduceat(grouped, counts.cumsum() - counts, axis=-1)


def svm_gamma(gallery: Floats) -> float:
    """One over the gallery's total variance, which no rotation of the vectors changes."""
    return 1 / max(float(gallery.var(0).sum()), 1e-12)


def svm_scores(probes: Floats, gallery: Floats, labels: Labels) -> Floats:
    """Fit a one-against-one RBF SVM. Returns (probes, people): the share of pairwise votes won."""
    people = labels.max() + 1
    if people == 1:
        return np.ones((len(probes), 1), np.float32)
    gamma = svm_gamma(gallery)
    kernel = rbf_kernel(gallery, gamma=gamma)
    svm = SVC(C=SEARCH.svm_penalty, kernel="precomputed").fit(kernel, labels)
    chunks = np.array_split(rbf_kernel(probes, gallery, gamma=gamma), len(probes) // 256 + 1)
    votes = np.concatenate([svm.decision_function(chunk) for chunk in chunks])
    if people == 2:  # scikit-learn gives one signed margin
        votes = np.column_stack([-votes, votes]) / 2 + 0.5
    return np.asarray(votes / (people - 1), np.float32)
