"""The log-mel front end. Training runs this graph, and every export carries it."""

import warnings
from functools import cache

import numpy as np
import tensorflow as tf

with warnings.catch_warnings():
    # Its native kernels do not load on current TensorFlow. Only its graph operations are used.
    warnings.filterwarnings("ignore", "unable to load libtensorflow_io_plugins.so")
    warnings.filterwarnings("ignore", "file system plugins are not loaded")
    import tensorflow_io as tfio

BANDS = 40
FRAMES_PER_S = 100
LOWEST_HZ = 60.0
POWER_FLOOR = 1e-6  # about the quantization noise of 16-bit audio, so that digital silence is no outlier
_COLUMNS = 16


def samples_for(frames: int, sample_rate: int) -> int:
    """How many samples give that many frames: a frame is the last 25 ms of three hops of 10 ms."""
    return (frames + 2) * (sample_rate // FRAMES_PER_S)


def log_mel(samples: tf.Tensor, sample_rate: int, quick: bool = False) -> tf.Tensor:
    """[batch, samples] -> [batch, frames, BANDS]. The last frame ends at the last sample.

    At 8 kHz, `quick` gives the same values in two thirds of the time, and takes 90 KB more.
    """
    hop = sample_rate // FRAMES_PER_S
    count = samples.shape[1] // hop - 2
    hops = tf.reshape(samples, [-1, count + 2, hop])
    frames = tf.concat([hops[:, :-2, hop // 2 :], hops[:, 1:-1], hops[:, 2:]], axis=2)  # [batch, frames, 25 ms]
    power = (_folded_spectrum if quick else _staged_spectrum)(tf.reshape(frames, [-1, frames.shape[2]]))
    return tf.reshape(tf.math.log(power @ _mel_matrix(sample_rate, power.shape[1]) + POWER_FLOOR), [-1, count, BANDS])


def _staged_spectrum(frames: tf.Tensor) -> tf.Tensor:
    """[frames, length] -> [frames, size / 2], Hamming-windowed and padded to a power of two.

    TFLite Micro has no FFT and LiteRT's is slow, so this is a Cooley-Tukey DFT as two small matrix products.
    """
    length = frames.shape[1]
    size = 1 << (length - 1).bit_length()
    rows = size // _COLUMNS
    padded = tf.pad(frames * np.hamming(length).astype(np.float32), [[0, 0], [0, size - length]])
    columns = tf.reshape(tf.transpose(tf.reshape(padded, [-1, rows, _COLUMNS]), [0, 2, 1]), [-1, rows])

    def phases(first: int, second: int, period: int) -> np.ndarray:
        return np.exp(-2j * np.pi * np.outer(np.arange(first), np.arange(second)) / period).astype(np.complex64)

    inner, twiddle, outer = phases(rows, rows, rows), phases(_COLUMNS, rows, size), phases(_COLUMNS, 8, _COLUMNS)
    real, imaginary = (tf.reshape(columns @ part, [-1, _COLUMNS, rows]) for part in (inner.real, inner.imag))
    turned = tf.concat(
        [real * twiddle.real - imaginary * twiddle.imag, real * twiddle.imag + imaginary * twiddle.real], axis=1
    )  # [frames, 2 * columns, rows]
    turned = tf.reshape(tf.transpose(turned, [0, 2, 1]), [-1, 2 * _COLUMNS])
    real, imaginary = turned @ np.vstack([outer.real, -outer.imag]), turned @ np.vstack([outer.imag, outer.real])
    power = tf.reshape(real * real + imaginary * imaginary, [-1, rows, _COLUMNS // 2])
    return tf.reshape(tf.transpose(power, [0, 2, 1]), [-1, size // 2])


def _folded_spectrum(frames: tf.Tensor) -> tf.Tensor:
    """The same by a plain DFT. About a frame's middle the cosines are even and the sines odd, which halves the work."""
    half = frames.shape[1] // 2
    size = 1 << (2 * half - 1).bit_length()
    earlier, later = tf.reverse(frames[:, :half], [1]), frames[:, half:]
    phases = np.exp(2j * np.pi * np.outer(np.arange(half) + 0.5, np.arange(size // 2)) / size)
    basis = (np.hamming(2 * half)[half:, None] * phases).astype(np.complex64)
    real, imaginary = (later + earlier) @ basis.real, (later - earlier) @ basis.imag
    return real * real + imaginary * imaginary


@cache
def _mel_matrix(sample_rate: int, bins: int) -> np.ndarray:
    """[bins, BANDS]. The Nyquist bin has no weight and is left out."""
    with tf.init_scope():
        return tfio.audio.melscale(tf.eye(bins + 1), sample_rate, BANDS, LOWEST_HZ, sample_rate / 2).numpy()[:bins]


@cache
def spec_augment_masks(frames: int, width: int) -> np.ndarray:
    """[masks, frames, width] each false over a random band and a random stretch.

    They are drawn once and then picked from, as TensorFlow's random state cannot be restored when a run resumes.
    """
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:  # which leaves the caller's seed alone
        graph.seed = 0
        mask = tfio.audio.time_mask(tfio.audio.freq_mask(tf.ones([frames, width]), 8), min(8, frames))
        return np.array([session.run(mask) for _ in range(256)], bool)
