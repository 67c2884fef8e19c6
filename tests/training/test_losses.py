"""Known answers for the losses, their weights and the clipping of gradients."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from turn_models.training.losses import Losses
from turn_models.training.settings import TrainSettings

LOG2, LOG7 = np.log(2), np.log(7)
BATCH = {"is_end": np.array([0, 0, 0, 1, -1]), "intention": np.array([0, 0, 5, -1, -1])}


def loss(outputs, **flags):
    losses = Losses.of(TrainSettings(corpus="", run_dir="", **flags), SimpleNamespace(targets=BATCH))
    tensors = {name: tf.constant(values, tf.float32) for name, values in outputs.items()}
    return sum(map(float, losses(tensors, {name: tf.constant(each) for name, each in BATCH.items()}).values()))


def test_cross_entropy_is_the_mean_over_labelled_pauses():
    assert loss({"end": np.full((5, 1), np.log(3))}) == pytest.approx((3 * np.log(4) + np.log(4 / 3)) / 4)


def test_the_hold_weight_multiplies_holds_and_not_ends():
    assert loss({"end": np.zeros((5, 1))}, hold_weight=10) == pytest.approx((30 + 1) * LOG2 / 4)


def test_class_weights_make_both_classes_count_alike():
    assert loss({"end": np.full((5, 1), np.log(3))}, class_weights=True) == pytest.approx(np.log(4 * 4 / 3) / 2)


def test_intentions_are_a_weighted_second_task():
    outputs = {"end": np.zeros((5, 1)), "intention": np.zeros((5, 7))}
    assert loss(outputs, intention_weight=0.5) == pytest.approx(LOG2 + 0.5 * 3 * LOG7 / 4)
    sure_of_statements = {"intention": np.tile(np.log([6, 1, 1, 1, 1, 1, 1]), (5, 1))}
    expected = (2 * 0.75 * LOG2 + 1.5 * np.log(12)) / 4
    assert loss(sure_of_statements, intention_weight=1, class_weights=True) == pytest.approx(expected)


TWO_DEVICES = """
import tensorflow as tf
[cpu] = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
from turn_models.training.fit import clipped_share
strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
gradients = strategy.experimental_distribute_values_from_function(
    lambda place: tf.constant([[13.0, 4.0], [-10.0, 0.0]][place.replica_id_in_sync_group])
)
print(*strategy.reduce("SUM", strategy.run(lambda each: clipped_share([each], "adamw")[0], (gradients,)), None).numpy())
"""


def test_gradients_are_clipped_after_they_are_summed_over_devices():
    printed = subprocess.run([sys.executable, "-c", TWO_DEVICES], capture_output=True, text=True, check=True).stdout
    assert list(map(float, printed.split())) == pytest.approx([0.6, 0.8])
