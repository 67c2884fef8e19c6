import keras
import numpy as np

from turn_models.training.predict import Predictor
from turn_models.training.run import Run


def test_the_fusion_run_is_the_papers_three_models(runs):
    fusion, acoustic, linguistic = (head.model for head in Run.load(runs("fusion_demo")).heads)
    for model, stacks in ((fusion, 2), (acoustic, 1), (linguistic, 1)):
        lstms = [layer for layer in model.layers if isinstance(layer, keras.layers.LSTM)]
        assert [layer.units for layer in lstms] == [128] * 3 * stacks
        # What cuDNN asks of an LSTM.
        assert all(not (layer.recurrent_dropout or layer.unroll) and layer.use_bias for layer in lstms)
        assert {layer.rate for layer in model.layers if isinstance(layer, keras.layers.Dropout)} == {0.2}
    assert acoustic.input["frames"].shape == (None, 50, 40)
    assert linguistic.get_layer("words").output_dim == 100
    hidden = fusion.get_layer("fusion_top").get_layer("fusion_hidden")
    assert hidden.kernel.shape == (256, 256)
    assert isinstance(hidden.kernel_initializer, keras.initializers.HeNormal)


def test_padding_changes_nothing(runs):
    linguistic = Predictor(Run.load(runs("fusion_demo")).heads[2].model)
    short = np.array([[1, 30, 40], [1, 25, 0]], np.int32)
    tight, padded = (linguistic.run({"tokens": tokens})["end"] for tokens in (short, np.pad(short, ((0, 0), (0, 20)))))
    assert np.allclose(tight, padded, atol=1e-6)
    assert np.allclose(tight[1], linguistic.run({"tokens": short[1:, :2]})["end"], atol=1e-6)
    assert abs(tight[0] - tight[1]) > 1e-4
