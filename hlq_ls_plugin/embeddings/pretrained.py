"""PyTorch models from Hugging Face or a local folder."""

from typing import Any


def pretrained(name: str) -> Any:
    """The model, ready for inference, on a GPU if there is one."""
    import torch
    from transformers import AutoModel, logging

    logging.disable_progress_bar()
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    # Three times as fast where the processor has it, and very slow where it is emulated.
    halved = torch.cpu.get_capabilities().get("avx512_bf16") and device == "cpu"
    model = AutoModel.from_pretrained(name, dtype=torch.bfloat16 if halved else torch.float32)
    return model.to(device).eval().requires_grad_(False)
