"""PyTorch models from Hugging Face or a local folder."""

from typing import Any


def pretrained(name: str) -> Any:
    """The model, ready for inference, on a GPU if there is one."""
    import torch
    from transformers import AutoModel

    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    model = AutoModel.from_pretrained(name, dtype=torch.float32)
    return model.to(device).eval().requires_grad_(False)
