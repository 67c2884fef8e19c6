import errno
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from turn_models import files


def outcome(folder):
    record = json.loads((folder / "run.json").read_text())
    losses = [
        {name: value for name, value in epoch.items() if "loss" in name} for epoch in record["training"]["epochs"]
    ]
    return record["calibration"], record["policy"], losses


@pytest.mark.parametrize(
    "flags",
    [
        ("--corpus={corpus}", "--calibration_folds=2"),
        ("--corpus=demo", "--model=acoustic", "--layers=1", "--spec_augment", "--halve_rate", "--calibration_folds=0"),
    ],
)
def test_after_a_full_disk_and_a_ctrl_c_the_same_command_gives_the_unbroken_result(
    run, corpus, tmp_path, monkeypatch, flags
):
    flags = ["train", *(flag.format(corpus=corpus) for flag in flags), "--epochs=4", "--units=16"]
    run(*flags, f"--run_dir={tmp_path / 'unbroken'}")

    broken, saves, savez = tmp_path / "broken", iter(range(100)), np.savez
    faults = {1: OSError(errno.ENOSPC, "No space left on device"), 3: KeyboardInterrupt()}

    def failing(path, **arrays):
        if fault := faults.get(next(saves)):
            path.write_bytes(b"half of it")
            raise fault
        savez(path, **arrays)

    monkeypatch.setattr(np, "savez", failing)
    assert "No space left" in run(*flags, f"--run_dir={broken}", status=2)
    assert "not finished" in run("evaluate", f"--run_dir={broken}", status=2)
    assert "other flags or data" in run(*flags, f"--run_dir={broken}", "--seed=1", status=2)
    assert "after epoch 1" in run(*flags, f"--run_dir={broken}", status=130)
    assert "after epoch 2" in run(*flags, f"--run_dir={broken}")
    assert outcome(broken) == outcome(tmp_path / "unbroken")
    assert not list(broken.rglob(".partial*"))


def test_a_failed_write_leaves_the_old_file(tmp_path):
    files.write_text(tmp_path / "a", "old")
    with pytest.raises(KeyboardInterrupt), files.atomic(tmp_path / "a") as scratch:
        scratch.write_text("ne")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]


# TensorFlow's workers listen on every interface, so they get a network of their own that has only loopback.
WORKERS = """
import fcntl, json, os, socket, struct, subprocess, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS: loopback up
workers = [
    subprocess.Popen(
        [sys.executable, "-m", "turn_models", "train", *sys.argv[2:], f"--run_dir={sys.argv[1]}/worker{index}"],
        env={name: value for name, value in os.environ.items() if "proxy" not in name.lower()} | {
            "TF_CONFIG": json.dumps({
                "cluster": {"worker": ["localhost:23451", "localhost:23452"]},
                "task": {"type": "worker", "index": index},
            })
        },
    )
    for index in range(2)
]
try:
    sys.exit(any([worker.wait(240) for worker in workers]))
finally:
    for worker in workers:
        worker.kill()
"""


def test_two_workers_train_one_model_as_well_as_one_process(run, write_corpus, tmp_path):
    isolate = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    if not shutil.which("unshare") or subprocess.run([*isolate, "true"], capture_output=True).returncode:
        pytest.skip("a network namespace cannot be made here")
    flags = [f"--corpus={write_corpus(tmp_path / 'corpus', 20)}", "--epochs=5", "--calibration_folds=0"]
    result = subprocess.run([*isolate, sys.executable, "-c", WORKERS, tmp_path, *flags], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert not (tmp_path / "worker1").exists()  # only the chief writes

    run("train", *flags, f"--run_dir={tmp_path / 'alone'}")
    together, alone = (
        min(epoch["validation_loss/streaming"] for epoch in outcome(tmp_path / name)[2])
        for name in ("worker0", "alone")
    )
    assert together == pytest.approx(alone, abs=0.03)
    run("evaluate", f"--run_dir={tmp_path / 'worker0'}")
