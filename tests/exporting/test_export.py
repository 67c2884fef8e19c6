import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from turn_models.cli.main import main
from turn_models.exporting.export import export
from turn_models.exporting.settings import ExportSettings
from turn_models.runtime.model_file import StepModel
from turn_models.runtime.policy import logit, sigmoid

STORED = {"none": "FLOAT32", "float16": "FLOAT16", "dynamic": "INT8", "int8": "INT8"}
TYPES = {number: name for name, number in vars(schema.TensorType).items() if name.isupper()}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def products(content):
    """The types of the operands of each matrix product, with the front end's first."""
    model = schema.ModelT.InitFromPackedBuf(content)
    assert all(code.customCode is None for code in model.operatorCodes)
    return [
        tuple(TYPES[graph.tensors[tensor].type] for tensor in operator.inputs[:2])
        for number, graph in enumerate(model.subgraphs)
        if number not in [encoder.subgraphIndex for encoder in model.signatureDefs[1:]]
        for operator in graph.operators
        if model.operatorCodes[operator.opcodeIndex].builtinCode == schema.BuiltinOperator.FULLY_CONNECTED
    ]


@pytest.mark.parametrize("quantization", STORED)
@pytest.mark.parametrize("name", ["fusion_demo", "multitask_demo", "streaming_demo"])
def test_every_form_of_every_model_keeps_its_quality(own_run, name, quantization):
    results = export(ExportSettings(run_dir=own_run(name), quantization=quantization))
    assert len(results) == (3 if name == "fusion_demo" else 1)
    for result in results:
        info, quality = StepModel(result.path).info, result.quality
        assert info.quantization.startswith(quantization)
        assert quality.pauses > 300
        assert quality.mean_error < (0.001 if quantization in ("none", "float16") else 0.02)
        assert quality.file_auc == pytest.approx(quality.keras_auc, abs=0.01)

        front = 5 * ("samples" in info.inputs.names)  # four for the DFT, and the mel matrix
        types = products(result.content)
        assert types[:front] == [("FLOAT32", "FLOAT32")] * front
        model = schema.ModelT.InitFromPackedBuf(result.content)
        assert STORED[quantization] in {TYPES[tensor.type] for graph in model.subgraphs for tensor in graph.tensors}
        if quantization == "int8":
            calibration = 2 * (name == "streaming_demo")
            assert 0 < types.count(("INT8", "INT8")) >= len(types) - front - calibration
        if info.model == "acoustic" and STORED[quantization] == "INT8":
            assert len(result.content) < 550_000


def test_an_export_that_loses_quality_changes_nothing(own_run, capsys):
    run = own_run("multitask_demo")
    stored = dict(np.load(run / "check_pauses.npz"))
    np.savez(run / "check_pauses.npz", **stored | {"p_end/multitask": stored["p_end/multitask"] + 0.05})
    before = contents(run)
    assert main(["export", f"--run_dir={run}", "--quantization=int8"]) == 2
    assert "loses quality" in capsys.readouterr().err
    assert contents(run) == before


def test_probabilities_keep_their_tails():
    from ai_edge_litert.interpreter import Interpreter

    from turn_models.exporting.convert import back_end
    from turn_models.training.calibration import Calibrator

    runner = Interpreter(model_content=back_end({"end": 1}, Calibrator(1.0, 0.0))).get_signature_runner()
    logits = np.array([-200, -15, -10, 0, 9, 200], np.float32)
    p_end = [runner(end=each.reshape(1, 1))["p_end"].item() for each in logits]
    assert logit(p_end) == pytest.approx(logit(sigmoid(logits)), abs=0.01)
