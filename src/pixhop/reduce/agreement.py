"""How well clusters agree with labels."""

from scipy.optimize import linear_sum_assignment
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from pixhop.arrays import Integers


def agreement(labels: Integers, clusters: Integers) -> dict[str, float]:
    """NMI, and the accuracy of the best one-to-one match of clusters with classes."""
    counts = contingency_matrix(labels, clusters)
    matched = counts[linear_sum_assignment(counts, maximize=True)].sum()
    return {"nmi": float(normalized_mutual_info_score(labels, clusters)), "accuracy": float(matched / len(labels))}
