"""Starts TensorFlow without its start-up noise."""

import importlib
import logging
import os
import warnings

from turn_models.runtime.quiet import native_silence


def start_tensorflow() -> None:
    """Call this before importing a module that needs TensorFlow."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Its kernels are slower on these small matrices, and round differently from run to run.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    with native_silence():
        importlib.import_module("tensorflow").config.list_physical_devices()
    # Keras says this of a mask that is passed by hand, and applies it all the same.
    warnings.filterwarnings("ignore", r"Layer '\w+_lstm\d' \(of type LSTM\) was passed an input with a mask")
    for name in ("tensorflow", "absl", "gensim"):
        logging.getLogger(name).setLevel(logging.ERROR)
