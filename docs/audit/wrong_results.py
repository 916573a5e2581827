"""The wrong results that docs/audit.md lists, in plain torch.

Each function returns what torch gives and what is right. Run the file to print them.
"""

import inspect

import torch
import torch.nn.functional as F


def relu_nan():
    x = torch.tensor([torch.nan])
    return x.to_mkldnn().relu().to_dense().item(), x.relu().item()


def max_pool_nan():
    x = torch.tensor([[[[1.0, torch.nan], [2.0, 3.0]]]])
    return F.max_pool2d(x.to_mkldnn(), 2).to_dense().item(), F.max_pool2d(x, 2).item()


def attention_nan():
    query, keys = torch.full([1, 1, 1, 64], torch.nan), torch.ones(1, 1, 4, 64)
    written_out = (query @ keys.mT / 8).softmax(-1) @ keys
    return F.scaled_dot_product_attention(query, keys, keys).mean().item(), written_out.mean().item()


def layer_norm_weight_gradient():
    bias = torch.zeros(192, dtype=torch.bfloat16, requires_grad=True)
    F.layer_norm(torch.randn(784, 192).bfloat16(), [192], torch.ones_like(bias), bias).sum().backward()
    return bias.grad[0].item(), 784


def embedding_gradient():
    table = torch.zeros(2, 8, dtype=torch.bfloat16, requires_grad=True)
    F.embedding(torch.zeros(512).long(), table).sum().backward()
    return table.grad[0, 0].item(), 512


def native_conv_weight_gradient():
    weight = torch.ones(1, 1, 3, 3, dtype=torch.bfloat16, requires_grad=True)
    with torch.backends.mkldnn.flags(enabled=False):
        F.conv2d(torch.ones(512, 1, 3, 3).bfloat16(), weight).sum().backward()
    return weight.grad.max().item(), 512


def batch_norm_offset():
    images = (torch.randn(32, 3, 224, 224) + 100).to(memory_format=torch.channels_last)
    return F.batch_norm(images, None, None, training=True).mean().item(), 0


def onednn_batch_norm_offset():
    images = (torch.arange(2**18).view(-1, 1, 2, 1) % 10 + 4000.0).to_mkldnn()
    mean, variance, weight, bias = torch.tensor([0.0, 1, 1, 0]).split(1)
    return F.batch_norm(images, mean, variance, weight, bias, training=True).to_dense().mean().item(), 0


FAULTS = [each for each in globals().values() if inspect.isfunction(each)]


def run(fault):
    torch.set_num_threads(1)  # each thread has a running sum of its own
    torch.manual_seed(0)
    return fault()


if __name__ == "__main__":
    print("torch", torch.__version__)
    for fault in FAULTS:
        print("{}: {:.6g}, and should be {:.6g}".format(fault.__name__, *run(fault)))
