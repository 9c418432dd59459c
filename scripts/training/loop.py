"""The training loop that the networks share: seeded, and resumable from its checkpoint."""

import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

SEED = 0
WARM_UP = 0.04  # of all steps
CHECKPOINT_STEPS = 500


def fast_maths(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it would be slower than float32."""
    native = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def train(
    model: nn.Module,
    optimiser: Optimizer,
    loss_at: Callable[[int], Tensor],
    steps: int,
    checkpoint: Path,
    validate: Callable[[], str],
) -> None:
    """Warm up the learning rate, then decay it linearly to 0. Seed each step by its number."""
    peaks = [group["lr"] for group in optimiser.param_groups]
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["done"]
    started, recent = time.monotonic(), []
    for step in range(done, steps):
        torch.manual_seed(SEED + step)
        share = min((step + 1) / (WARM_UP * steps), (1 - step / steps) / (1 - WARM_UP))
        for group, peak in zip(optimiser.param_groups, peaks, strict=True):
            group["lr"] = peak * share
        model.train()
        optimiser.zero_grad()
        loss = loss_at(step)
        torch.autograd.backward(loss)
        optimiser.step()
        recent.append(loss.item())
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == steps:
            state = {"model": model.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save({**state, "done": step + 1}, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
            model.eval()
            with torch.no_grad():
                print(
                    f"step {step + 1}/{steps}, {time.monotonic() - started:.0f} s, "
                    f"loss {sum(recent) / len(recent):.3f}, {validate()}",
                    flush=True,
                )
            recent.clear()
    model.eval()
