"""Moving images into torch, on the chosen device."""

import ctypes
from functools import cache

import cv2
import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.nn import functional

from app.biometrics.image import Pixels
from app.errors import SetupError

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def choose_device(name: str) -> torch.device:
    """Resolve `auto`, `cpu`, `cuda` or `cuda:N`."""
    device = torch.device(name.replace("auto", "cuda" if torch.cuda.is_available() else "cpu"))
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise SetupError(f"LINTEL_DEVICE is {name}, but torch sees no such GPU. Use auto or cpu.")
    if device.type == "cuda":
        _check_usable(device)
    return device


def _check_usable(device: torch.device) -> None:
    """torch also lists a GPU that it has no kernels for, and then fails at the first photo."""
    try:
        torch.ones(1, device=device).add(1).item()
    except RuntimeError as error:
        reason = str(error).partition("\n")[0]
        raise SetupError(
            f"torch {torch.__version__} cannot use the GPU {device}: {reason}. "
            "Install a build of torch for this GPU and its driver, or set LINTEL_DEVICE=cpu."
        ) from error


def tune_process() -> None:
    """Configure the libraries for many small parallel jobs, each on one core."""
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    threadpool_limits(1)
    # By default glibc returns large arrays to the kernel. Page faults then take 20% of the time.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(M_TRIM_THRESHOLD, 128 * 2**20)


def as_batch(images: Pixels, device: torch.device | None = None) -> Tensor:
    return levels(torch.from_numpy(np.array(images)).to(device))


def levels(images: Tensor) -> Tensor:
    """(n, height, width[, 3]) bytes -> (n, channels, height, width) levels from 0 to 1."""
    shares = images.float() / 255
    return shares[:, None] if shares.ndim == 3 else shares.permute(0, 3, 1, 2)


def standardise(images: Tensor) -> Tensor:
    """Give each image mean 0 and deviation 1, which removes exposure."""
    centred = images - images.mean((1, 2, 3), keepdim=True)
    return centred / (centred.square().mean((1, 2, 3), keepdim=True).sqrt() + 1e-3)


@cache
def averaging(length: int, size: int, stride: int, device: torch.device, pad: int = 0) -> Tensor:
    """The matrix M for which `M @ maps @ M.T` equals `avg_pool2d`. It is far faster on a CPU."""
    return functional.avg_pool1d(torch.eye(length, device=device), size, stride, pad).T.contiguous()
