import keras
import numpy as np

from turn_models.models.short_gru import ShortGru


def test_it_gives_what_keras_computes():
    layer, chance = ShortGru(8), np.random.default_rng(0)
    sequences = chance.normal(size=(3, 5, 4)).astype(np.float32)
    layer(sequences)
    layer.set_weights([chance.normal(size=each.shape) for each in layer.get_weights()])
    stock = keras.layers.GRU(8, return_sequences=True, go_backwards=True)
    stock(sequences)
    stock.set_weights(layer.get_weights())
    assert np.allclose(layer(sequences), stock(sequences), atol=1e-5)
