"""The first layers of a Whisper encoder (Radford et al. 2022) in Keras, on the last seconds of a turn.

It hears the telephone band, as the small encoder does, so that no microphone or line is foreign to it.
"""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops
from safetensors import SafetensorError, safe_open

from turn_models.runtime.errors import InputError

SAMPLE_RATE = 8000
WINDOW_SAMPLES = 17_600  # 2.2 s
_HOP, _FRAME = 80, 200  # Whisper's 10 and 25 ms
_FRAMES = 240  # the window and then 0.2 s of silence, in which Whisper gathers what it makes of the ending
_SILENT_FRAMES = 20
_LAYERS = 4
_WEIGHTS, _CONFIG = "model.safetensors", "config.json"


class Pace(NamedTuple):
    frames_in_step: int
    steps_kept: tuple[int, int, int, int]  # by each layer: only the end is read, so the start drops out


FULL = Pace(2, (120, 96, 64, 30))  # Whisper's own 50 steps a second
QUICK = Pace(4, (52, 40, 26, 15))  # every other step, since neighbours say much the same


@dataclass(frozen=True)
class Whisper:
    weights: dict[str, np.ndarray]
    heads: int

    @classmethod
    def load(cls, name: str) -> "Whisper":
        """`name` is a folder, or a name on the Hugging Face hub, which is downloaded once."""
        from huggingface_hub.errors import HfHubHTTPError

        try:
            config = json.loads(_file(name, _CONFIG).read_bytes())
            if config["model_type"] != "whisper" or config["encoder_layers"] < _LAYERS:
                raise ValueError(f"it is no Whisper of {_LAYERS} layers or more")
            with safe_open(_file(name, _WEIGHTS), "np") as file:
                keys = {key.partition("encoder.")[2]: key for key in file.keys()}  # noqa: SIM118
                weights = {
                    short: file.get_tensor(key).astype(np.float32) for short, key in keys.items() if _used(short)
                }
            return cls(weights, config["encoder_attention_heads"])
        except (OSError, ValueError, LookupError, TypeError, SafetensorError, HfHubHTTPError) as error:
            raise InputError(
                f"--speech_encoder={name} cannot be loaded. Give small, a name such as openai/whisper-base, or a "
                f"folder with {_CONFIG} and {_WEIGHTS}. The cause: {str(error).splitlines()[0]}"
            ) from None

    @property
    def digest(self) -> str:
        """Tells one Whisper from another, whatever its name or folder."""
        return f"{sum(zlib.crc32(weight.data) for weight in self.weights.values()):x}"

    @property
    def bands(self) -> int:
        return self.weights["conv1.weight"].shape[1]

    def log_mel(self, samples: tf.Tensor) -> tf.Tensor:
        """[batch, WINDOW_SAMPLES] -> [batch, _FRAMES, bands], as Whisper makes them, at one level whatever the gain."""
        level = tf.reduce_max(tf.abs(samples), 1, keepdims=True) + 1e-6
        padded = tf.pad(
            samples * (0.5 / level), [[0, 0], [_FRAME // 2, (_FRAMES + 2) * _HOP - WINDOW_SAMPLES - _FRAME // 2]]
        )
        hops = tf.reshape(padded, [-1, _FRAMES + 2, _HOP])
        frames = tf.concat([hops[:, :-2], hops[:, 1:-1], hops[:, 2:, : _HOP // 2]], 2)
        # At half of Whisper's rate a frame has half as many samples, hence the 2.
        times = np.arange(_FRAME)[:, None]
        basis = (1 - np.cos(2 * np.pi * times / _FRAME)) * np.exp(-2j * np.pi * times * np.arange(100) / _FRAME)
        flat = tf.reshape(frames, [-1, _FRAME])
        real, imaginary = (flat @ part.astype(np.float32) for part in (basis.real, basis.imag))
        power = (real * real + imaginary * imaginary) @ _slaney_filters(self.bands)[:100]
        bels = tf.reshape(tf.math.log(power + 1e-10) / np.log(10), [-1, _FRAMES, self.bands])
        return (tf.maximum(bels, tf.reduce_max(bels, (1, 2), keepdims=True) - 8) + 4) / 4

    def network(self, pace: Pace = QUICK) -> keras.Model:
        """Log-mel frames -> `ending`, the mean state in the silence and just before it, and each layer's states."""
        frames = keras.Input((_FRAMES, self.bands))
        states = ops.gelu(self._convolution("conv1", frames, 1), approximate=False)
        states = ops.gelu(self._convolution("conv2", states, pace.frames_in_step), approximate=False)
        states += self.weights["embed_positions.weight"][: _FRAMES // 2 : pace.frames_in_step // 2]
        outputs = {}
        for depth, kept in enumerate(pace.steps_kept):
            name = f"layers.{depth}"
            states = states[:, -kept:] + self._attention(name, self._norm(f"{name}.self_attn_layer_norm", states), kept)
            if depth < _LAYERS - 1:  # the last MLP would add 2 MB just before the states are averaged
                hidden = self._dense(f"{name}.fc1", self._norm(f"{name}.final_layer_norm", states))
                states += self._dense(f"{name}.fc2", ops.gelu(hidden, approximate=False))
            outputs[f"layer{depth + 1}"] = states
        states = layers.LayerNormalization(epsilon=1e-5, center=False, scale=False)(states)
        silent = _SILENT_FRAMES // pace.frames_in_step
        parts = states[:, -silent:], states[:, :-silent]
        return keras.Model(frames, outputs | {"ending": ops.concatenate([ops.mean(part, 1) for part in parts], 1)})

    def _attention(self, layer: str, states: keras.KerasTensor, kept: int) -> keras.KerasTensor:
        width = states.shape[2] // self.heads

        def by_head(part: str, given: keras.KerasTensor) -> keras.KerasTensor:
            projected = self._dense(f"{layer}.self_attn.{part}_proj", given)
            return ops.transpose(ops.reshape(projected, (-1, given.shape[1], self.heads, width)), (0, 2, 1, 3))

        queries, keys, values = by_head("q", states[:, -kept:]), by_head("k", states), by_head("v", states)
        shares = ops.softmax(ops.matmul(queries, ops.transpose(keys, (0, 1, 3, 2))) * width**-0.5)
        mixed = ops.reshape(ops.transpose(ops.matmul(shares, values), (0, 2, 1, 3)), (-1, kept, states.shape[2]))
        return self._dense(f"{layer}.self_attn.out_proj", mixed)

    def _convolution(self, name: str, states: keras.KerasTensor, stride: int) -> keras.KerasTensor:
        """As a dense layer on three steps side by side, which LiteRT runs faster."""
        padded, steps = ops.pad(states, [(0, 0), (1, 1), (0, 0)]), states.shape[1]
        return self._dense(name, ops.concatenate([padded[:, at : at + steps : stride] for at in range(3)], 2))

    def _dense(self, name: str, states: keras.KerasTensor) -> keras.KerasTensor:
        weight = self.weights[f"{name}.weight"]
        kernel = weight.T.reshape(-1, len(weight))
        layer = layers.Dense(len(weight), kernel_initializer="zeros")
        result = layer(states)
        layer.set_weights([kernel, self.weights.get(f"{name}.bias", np.zeros(len(weight)))])
        return result

    def _norm(self, name: str, states: keras.KerasTensor) -> keras.KerasTensor:
        layer = layers.LayerNormalization(epsilon=1e-5)
        result = layer(states)
        layer.set_weights([self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]])
        return result


def _file(name: str, filename: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if (folder := Path(name).expanduser()).is_dir():
        return folder / filename
    cached = try_to_load_from_cache(name, filename)
    return Path(cached if isinstance(cached, str) else hf_hub_download(name, filename))


def _used(key: str) -> bool:
    kind, _, rest = key.partition(".")
    return bool(key) and (kind != "layers" or int(rest.partition(".")[0]) < _LAYERS)


def _slaney_filters(bands: int) -> np.ndarray:
    """[bins, bands] Whisper's triangles of equal area, on a scale that is linear to 1 kHz and logarithmic above."""
    per_mel = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / per_mel, bands + 2)
    edges_hz = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * per_mel))
    bins_hz = np.linspace(0, 8000, _FRAME + 1)
    triangles = [np.interp(bins_hz, edges_hz[band : band + 3], [0, 1, 0]) for band in range(bands)]
    return (np.transpose(triangles) * 2 / (edges_hz[2:] - edges_hz[:-2])).astype(np.float32)
