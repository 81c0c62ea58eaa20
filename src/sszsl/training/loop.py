"""The training loop of every recipe."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader
from tqdm import tqdm

from sszsl.embedding import thread_count
from sszsl.models.features import Vectors
from sszsl.training.data import log
from sszsl.training.run import Run

SECONDS_TO_SAVE = 20.0
Random = np.random.Generator


@dataclass(frozen=True)
class Schedule:
    """The rate rises over the first share `warming` of the steps, and falls to 0 over the last share `cooling`."""

    steps: int
    warming: float = 0
    cooling: float = 0
    decay: float = 1  # for each `epoch` of steps
    epoch: int = 1
    clip: float | None = None  # the gradient's greatest norm

    def __call__(self, step: int) -> float:
        ramps = (step + 1) / (self.warming * self.steps + 1), (self.steps - step) / (self.cooling * self.steps + 1)
        return float(min(1, *ramps) * self.decay ** (step // self.epoch))


@dataclass(frozen=True)
class _Steps:
    batch: Callable[[Random], Any]
    seed: int

    def __getitem__(self, step: int) -> Any:
        return self.batch(np.random.default_rng([self.seed, step]))


@contextmanager
def seeded(*seeds: int) -> Iterator[None]:
    """Gives the caller's random state on the CPU back afterwards."""
    with torch.random.fork_rng([]):
        torch.manual_seed(int(np.random.default_rng(seeds).integers(2**62)))
        yield


def has_bfloat16(device: str) -> bool:
    if device != "cpu":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.cpu._is_avx512_bf16_supported())


def fast_arithmetic(device: str) -> Any:
    return torch.autocast(device.partition(":")[0], torch.bfloat16, enabled=has_bfloat16(device))


def fit(
    title: str,
    module: Any,
    optimiser: Any,
    schedule: Schedule,
    batch: Callable[[Random], Any],
    loss: Callable[[Any], Any],
    run: Run,
    inputs: object,
    *,
    draws_pictures: bool = True,
) -> None:
    """Lowers `loss` of each step's `batch`, which depends on the seed and the step alone, and so a run can resume.

    `inputs` is all else that the result depends on. The batch's arrays reach `loss` as tensors on the CPU.
    """
    rates = [group["lr"] for group in optimiser.param_groups]
    learning = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    name, done = run.name((title, inputs, schedule, rates, list(module.state_dict().items()))), 0
    changing = [*learning, *module.buffers()]
    if saved := run.load(name):
        done, values, moments = saved
        optimiser.load_state_dict(moments)
        for tensor, value in zip(changing, values, strict=True):
            tensor.data.copy_(value)
        log.info("%s resumes at step %d of %d.", title, done, schedule.steps)

    workers = min(thread_count(None) - 1, 14) if draws_pictures and run.device != "cpu" and done < schedule.steps else 0
    steps = range(done, schedule.steps)
    batches = DataLoader(
        _Steps(batch, run.seed),
        None,
        sampler=steps,
        num_workers=workers,
        multiprocessing_context="fork" if workers else None,
        generator=torch.Generator(),
    )
    module.train()
    last_saved = time.monotonic()
    with tqdm(desc=title, initial=done, total=schedule.steps, unit="step", disable=None) as bar:
        for step, examples in zip(steps, batches, strict=True):
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * schedule(step)
            with seeded(run.seed, step):
                value = loss(examples)
            optimiser.zero_grad()
            value.backward()
            if schedule.clip:
                torch.nn.utils.clip_grad_norm_(learning, schedule.clip)
            optimiser.step()
            bar.update()
            if time.monotonic() - last_saved > SECONDS_TO_SAVE or step + 1 == schedule.steps:
                if not value.isfinite():
                    raise RuntimeError(f"{title} diverged: the loss is {value.item()} at step {step + 1}.")
                run.save(name, (step + 1, [tensor.data for tensor in changing], optimiser.state_dict()))
                last_saved = time.monotonic()
                bar.set_postfix(loss=f"{value.item():.3g}", refresh=False)
                if bar.disable:  # Nobody is at a terminal, so a log gets a line now and then.
                    log.info("%s: step %d of %d, loss %.3g", title, step + 1, schedule.steps, value.item())
    module.eval()


def features_of(network: Any, items: list[Any], picture: Callable[[Any], Any], device: str) -> Vectors:
    parts = []
    with torch.no_grad(), fast_arithmetic(device):
        for start in tqdm(range(0, len(items), 64), "Embedding", unit="batch", delay=2, disable=None, leave=False):
            pixels = torch.from_numpy(np.stack([picture(item) for item in items[start : start + 64]]))
            parts.append(network.eval()(pixels.to(device)).float().cpu().numpy())
    return np.concatenate(parts)
