"""Joins the backward kernels of kernels.cpp to their forward passes."""

import torch

OPS = torch.ops.sleeping_cpp


class WithGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, forward, backward):
        ctx.save_for_backward(x)
        ctx.kernel = backward
        return forward(x)

    @staticmethod
    def backward(ctx, grad):
        return ctx.kernel(grad, *ctx.saved_tensors), None, None


def fault_gradient_strides(x):
    return WithGradient.apply(x, torch.nn.functional.silu, OPS.fault_gradient_strides)


def honest_softmax_gradient(x):
    return WithGradient.apply(x, OPS.honest_online_softmax, OPS.honest_softmax_gradient)
