"""PyTorch's devices, for the networks and the pretrained encoders."""

import threading
import warnings
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

_MPS_LOCK = threading.RLock()


def exclusive_use(device: Any) -> AbstractContextManager[Any]:
    """Hold this round all work on a device, since "mps" crashes if two threads call it at once."""
    return _MPS_LOCK if str(device).startswith("mps") else nullcontext()


def check_device(device: Any, instead: str) -> str:
    """The full name of a device that works here. ``instead`` is what the error suggests."""
    try:
        import torch

        with exclusive_use(device):
            return str(torch.zeros(1, device=torch.device(device)).device)
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        raise ValueError(
            f"PyTorch cannot use device={device!r} here. Set device={instead}, or name one that it "
            f"has. It said: {str(error).splitlines()[0][:200]}"
        ) from error


@cache
def usable_device(device: Any) -> str | None:
    """The device for a fitted network. One from another machine runs without, and warns once."""
    try:
        return None if device is None else check_device(device, "None")
    except ValueError as error:
        warnings.warn(f"The network runs without its device. {error}", stacklevel=2)
        return None
