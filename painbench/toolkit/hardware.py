"""Selection of a network's device and precision.

torch is imported only when a function is called, so a plugin can import this module at no cost.
"""

from typing import NamedTuple

from painbench._utils.errors import UsageError


class Hardware(NamedTuple):
    """The device and floating-point precision that a network runs with.

    Attributes
    ----------
    device : str, default "cpu"
        ``"cpu"``, ``"cuda"`` or ``"mps"``.
    precision : str, default "float32"
        ``"float32"``, or ``"bfloat16"`` for mixed precision.
    """

    device: str = "cpu"
    precision: str = "float32"


def full_precision(requested_device: str) -> Hardware:
    """Resolve a device, and use float32. This suits small networks, which mixed precision only slows down.

    Parameters
    ----------
    requested_device : {"auto", "cpu", "cuda", "mps"}
        The value of ``--device``. ``"auto"`` selects the first available of CUDA, MPS and the CPU.

    Returns
    -------
    Hardware
        The device, with the precision ``"float32"``.

    Raises
    ------
    UsageError
        If the device is not available.
    """
    import torch

    availability = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    available_devices = [device for device, is_available in availability.items() if is_available]
    if requested_device == "auto":
        return Hardware(available_devices[0])
    if requested_device not in available_devices:
        raise UsageError(
            f"Cannot use --device {requested_device}.",
            f"torch {torch.__version__} detects no such device on this machine.",
            "Use --device cpu, or omit --device.",
        )
    return Hardware(requested_device)


def mixed_precision(requested_device: str) -> Hardware:
    """Resolve a device, and use bfloat16 if the device supports it natively. Emulation is slower than float32.

    Parameters
    ----------
    requested_device : {"auto", "cpu", "cuda", "mps"}
        The value of ``--device``. ``"auto"`` selects the first available of CUDA, MPS and the CPU.

    Returns
    -------
    Hardware
        The device, with the precision ``"bfloat16"`` or ``"float32"``.

    Raises
    ------
    UsageError
        If the device is not available.
    """
    device = full_precision(requested_device).device
    return Hardware(device, "bfloat16" if _has_native_bfloat16(device) else "float32")


def _has_native_bfloat16(device: str) -> bool:
    import torch

    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    if device == "cpu":
        capabilities = torch.cpu.get_capabilities()
        return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return False
