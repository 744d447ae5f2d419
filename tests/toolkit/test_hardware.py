import pytest
import torch

from painbench import UsageError
from painbench.toolkit.hardware import full_precision, mixed_precision


@pytest.mark.parametrize(
    ("has_cuda", "has_mps", "has_bfloat16", "expected"),
    [
        (True, False, True, ("cuda", "bfloat16")),
        (True, False, False, ("cuda", "float32")),
        (False, True, True, ("mps", "float32")),
        (False, False, True, ("cpu", "bfloat16")),
        (False, False, False, ("cpu", "float32")),
    ],
)
def test_auto_selects_best_device_and_bfloat16_only_if_native(monkeypatch, has_cuda, has_mps, has_bfloat16, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: has_mps)
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda including_emulation: has_bfloat16 or including_emulation
    )
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_bfloat16})
    assert mixed_precision("auto") == expected
    assert full_precision("cpu") == ("cpu", "float32")


def test_unavailable_device_is_rejected(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(UsageError, match="Cannot use --device cuda"):
        full_precision("cuda")
