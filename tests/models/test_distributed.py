import socket
import subprocess
import sys
from dataclasses import replace

import torch
from skysieve.models import loop
from skysieve.models.checkpoint import Checkpoint
from skysieve.models.tasks.base import open_task
from skysieve.models.tasks.paper_task import PaperTask
from skysieve.models.training import train
from support.backbones import narrow, narrow_changes

# With these, two half batches give the whole one's gradient but for rounding.
CHANGES = {"shape.norm": "group", "data.scaling": "log1p", "train.optimizer": "sgd", "train.rate": 0.5}


def test_two_processes_resume_a_run_and_end_where_one_would(tmp_path, monkeypatch):
    recipe = narrow("fullres-paper", train__steps=6, data__validation_scenes=1, **CHANGES)
    path, cpu = tmp_path / "fullres-paper.float.safetensors", torch.device("cpu")
    started = train(recipe, path, cpu, stop_at=0)
    started.save(tmp_path / "alone")

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    changes = {**narrow_changes("fullres-paper"), **CHANGES, "data.validation_scenes": 1}
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torchrun = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    command = [
        "-m",
        "skysieve",
        "train",
        "--model=fullres-paper",
        "--preset=cpu",
        "--steps=6",
        "--device=cpu",
    ]
    options = [f"--out={tmp_path}", *(f"--set={key}={value}" for key, value in changes.items())]
    printed = subprocess.check_output([sys.executable, *torchrun, *command, *options], text=True, timeout=600)
    together = Checkpoint.load(path)
    assert printed == f"{path}\n"
    assert together.finished and together.history["train"]["devices"] == ["2 × CPU", "CPU"]

    def both_halves(task, schedule, first_step, device, batches=PaperTask.batches):
        tasks = (open_task(replace(recipe, seed=rank * loop._SEEDS_A_PROCESS)) for rank in (0, 1))
        halves = (batches(each, replace(schedule, batch=2), first_step, device) for each in tasks)
        for (one, (its,)), (other, (others,)) in zip(*halves, strict=True):
            yield torch.cat([one, other]), [torch.cat([its, others])]

    monkeypatch.setattr(PaperTask, "batches", both_halves)
    alone = train(recipe, tmp_path / "alone", cpu)
    torch.testing.assert_close(together.weights, alone.weights, rtol=0, atol=2e-4)
    assert (together.weights["head.weight"] - started.weights["head.weight"]).abs().max() > 0.01
