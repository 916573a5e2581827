"""The plain torch forms of the `custom` suite's C++ ops, and an op defined in Python."""

import torch


def rms_norm(input: torch.Tensor, weight: torch.Tensor | None = None, eps: float = 1e-6) -> torch.Tensor:
    scaled = input * torch.rsqrt(input.square().mean(-1, keepdim=True) + eps)
    return scaled if weight is None else scaled * weight


def swish(input: torch.Tensor, beta: float = 1.0) -> torch.Tensor:
    return input * torch.sigmoid(input * beta)


def parts(input: torch.Tensor, negative: str = "signed") -> tuple[torch.Tensor, torch.Tensor]:
    above = torch.relu(input)
    return above, input - above if negative == "signed" else above - input


def softsign(input: torch.Tensor) -> torch.Tensor:
    return input / (1 + input.abs())


@torch.library.custom_op("bench_python_example::softsign", mutates_args=())
def registered_softsign(input: torch.Tensor) -> torch.Tensor:
    return input.abs().add_(1).reciprocal_().mul_(input)


registered_softsign.register_fake(lambda input: torch.empty_like(input))
registered_softsign.register_autograd(
    lambda ctx, gradient: gradient / (1 + ctx.saved_tensors[0].abs()).square(),
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
)
