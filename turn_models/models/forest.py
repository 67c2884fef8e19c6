"""Meshorer and Heeman's random forest, the baseline in Aldeneh et al. It reads annotated acts, so no robot can run it.

scikit-learn grows the trees. They are then held as lookup tables in a Keras model, which is stored without a pickle.
"""

import keras
import numpy as np
from keras import layers, ops

from turn_models.features.steps import Steps
from turn_models.features.turn_history import WIDTH
from turn_models.models.family import Blueprint, Family, Network

TREES = 100
DEPTH = 12
_SMALLEST_LEAF = 20


def fit(blueprint: Blueprint, steps: Steps, seed: int) -> Network:
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(
        TREES, max_depth=DEPTH, min_samples_leaf=_SMALLEST_LEAF, class_weight="balanced", random_state=seed
    )
    return as_network(forest.fit(steps.inputs["turn_history"], steps.targets["is_end"]).estimators_)


def as_network(estimators: list) -> Network:
    trees = [estimator.tree_ for estimator in estimators]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    rows = []
    for root, tree in zip(roots, trees, strict=True):
        # A leaf leads to itself, so that every tree can be walked for the same number of steps.
        left, right = (
            np.where(side < 0, np.arange(len(side)), side) for side in (tree.children_left, tree.children_right)
        )
        p_end = tree.value[:, 0, -1] / tree.value[:, 0].sum(1)
        rows.append(np.stack([np.maximum(tree.feature, 0), tree.threshold, left + root, right + root, p_end], 1))
    table = np.concatenate(rows)

    features = keras.Input((WIDTH,), name="turn_history")
    nodes = layers.Embedding(*table.shape, trainable=False, name="nodes")
    node = nodes(ops.cast(features[:, :1] * 0, "int32") + roots.astype(np.int32))  # [batch, trees, 5]
    nodes.set_weights([table])
    for _ in range(DEPTH):
        value = ops.take_along_axis(features, ops.cast(node[..., 0], "int32"), axis=1)
        node = nodes(ops.cast(ops.where(ops.less_equal(value, node[..., 1]), node[..., 2], node[..., 3]), "int32"))
    p_end = ops.clip(ops.mean(node[..., 4], axis=1, keepdims=True), 1e-4, 1 - 1e-4)
    model = keras.Model({"turn_history": features}, {"end": ops.log(p_end / (1 - p_end))})
    return Network(model, {"forest": model})


_OF_NETWORKS = (
    *("layers", "units", "dropout", "intention_weight", "init_from", "epochs", "patience", "keep", "batch_size"),
    *("optimizer", "learning_rate", "halve_rate", "averaging", "hold_weight", "class_weights", "balance"),
)
FAMILY = Family(None, reads=("timing",), inputs=("turn_history",), ignores=_OF_NETWORKS, fit=fit)
