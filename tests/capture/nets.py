"""Small models, each with one thing that a capture or the gate must cope with."""

import os

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import parametrizations, prune


def block(channels, padding_mode="zeros"):
    conv = nn.Conv2d(channels, channels, 3, padding=1, bias=False, padding_mode=padding_mode)
    return nn.Sequential(conv, nn.BatchNorm2d(channels), nn.ReLU())


class Nested(nn.Module):
    def __init__(self, padding_mode="zeros"):
        super().__init__()
        self.stem = nn.Conv2d(3, 8, 1)
        self.stages = nn.ModuleDict({"a": nn.Sequential(block(8), block(8, padding_mode))})
        self.pool = nn.AdaptiveAvgPool2d(1)
        self.head = nn.Linear(8, 4)

    def forward(self, x):
        x = self.stem(x)
        for stage in self.stages.values():
            x = x + stage(x)
        return self.head(torch.flatten(self.pool(x), 1))


def reflecting():
    return Nested("reflect")


class Bags(nn.Module):
    def __init__(self):
        super().__init__()
        self.bag = nn.EmbeddingBag(50, 16, mode="sum")
        self.out = nn.Linear(16, 4)

    def forward(self, tokens, extra, offsets=None):
        return self.out(self.bag(tokens, offsets) + extra)


class Tangled(nn.Module):
    """A bare parameter, a shared layer, and weights that are parametrised or pruned."""

    def __init__(self):
        super().__init__()
        self.projection = nn.Parameter(torch.randn(32, 16) / 4)
        self.first = self.again = nn.Linear(32, 32)
        self.normed = parametrizations.weight_norm(nn.Linear(32, 24))
        self.thinned = prune.l1_unstructured(nn.Linear(24, 20), "weight", 0.75)
        self.norm = nn.LayerNorm(20)

    def forward(self, x):
        x = self.again(F.gelu(self.first(F.linear(x, self.projection))))
        return self.norm(self.thinned(self.normed(x)))


class Awkward(nn.Module):
    def forward(self, x):
        noise = torch.rand_like(x)
        return {"sum": (x.abs() + 1).log().t().contiguous() + torch.ones(1), "noise": noise}


class Sparse(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("graph", torch.eye(12).roll(1, 0).to_sparse_csr())

    def forward(self, x):
        return self.graph @ x


def attention():
    return nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)


class Unscriptable(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = block(3)

    def forward(self, *inputs):
        return {"features": self.layers(inputs[0])}


class Skewed(nn.Module):
    """Adds a thousandth to its input wherever that is channels-last."""

    def forward(self, x):
        return x * (1.0 if x.is_contiguous() else 1.001)


def skewed():
    return nn.Sequential(block(3), nn.Sequential(block(3), Skewed(), block(3)))


def unseeded():
    layer = nn.Linear(8, 8)
    layer.weight.data += os.urandom(1)[0] + os.getpid() % 97
    return layer


def silu():
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.Sequential(nn.SiLU()))


def broken():
    raise ValueError("no such checkpoint")


def dying():
    os.abort()


def number():
    return 3


class RMSNorm(nn.Module):
    def __init__(self, eps=1e-6):
        super().__init__()
        self.weight, self.eps = nn.Parameter(torch.rand(32) + 0.5), eps

    def forward(self, x):
        return self.weight * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + self.eps))


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.up, self.drop = RMSNorm(), nn.Linear(32, 32), nn.Dropout()

    def forward(self, x, positions, act=None):
        return self.drop((act or F.silu)(self.up(self.norm(x)))) + positions


class Decoder(nn.Module):
    """Its last block is passed a function, and its last norm has another epsilon."""

    def __init__(self):
        super().__init__()
        self.blocks, self.norm = nn.ModuleList(Gated() for _ in range(3)), RMSNorm(eps=1e-3)

    def forward(self, x):
        positions = torch.arange(32)
        for each in self.blocks[:2]:
            x = each(x, positions=positions)
        return self.norm(self.blocks[2](x, positions, act=torch.tanh))


class Memory:
    """A cache that grows as transformers' does, with a count that is updated in place."""

    def __init__(self):
        self.layers, self.seen = [{}], torch.zeros(())

    def add(self, name, new):
        held = self.layers[0]
        held[name] = torch.cat([held[name], new], 2) if name in held else new
        return held[name]


class Language(nn.Module):
    base_model_prefix = "body"

    def __init__(self):
        super().__init__()
        parts = {"table": nn.Embedding(40, 16), "norm": nn.RMSNorm(16), "qkv": nn.Linear(16, 32)}
        self.body, self.lm_head = nn.ModuleDict(parts), nn.Linear(16, 40, bias=False)

    def forward(self, input_ids, cache=None, use_cache=False, logits_to_keep=0):
        cache, tokens = cache or Memory(), input_ids.shape[1]
        x = self.body.table(input_ids.clamp(min=0)) + (cache.seen + torch.arange(tokens)[:, None]).cos()
        cache.seen += tokens
        q, k, v = self.body.qkv(self.body.norm(x)).unflatten(2, (4, 8)).transpose(1, 2).split([2, 1, 1], 1)
        k, v = cache.add("keys", k), cache.add("values", v)
        seen = F.scaled_dot_product_attention(q, k, v, is_causal=tokens > 1, enable_gqa=True)
        x = x + seen.transpose(1, 2).flatten(2)
        return {"logits": self.lm_head(x[:, -logits_to_keep:]), "cache": cache if use_cache else None}


def classifier():
    layers = nn.Linear(8, 12), nn.LayerNorm(12), nn.GELU(), nn.Dropout(0.1), nn.Linear(12, 4)
    return nn.Sequential(*layers)


class SkewedGradient(torch.autograd.Function):
    """Its gradient is a hundredth too large for a channels-last input."""

    @staticmethod
    def forward(context, x):
        context.factor = 1.0 if x.is_contiguous() else 1.01
        return x.clone()

    @staticmethod
    def backward(context, gradient):
        return gradient * context.factor


class SkewedBackward(nn.Conv2d):
    def __init__(self):
        super().__init__(3, 4, 3)

    def forward(self, x):
        return SkewedGradient.apply(super().forward(x))


class Moody(nn.Linear):
    def __init__(self):
        super().__init__(8, 4)

    def forward(self, x):
        return super().forward(x) * (1 + int.from_bytes(os.urandom(2), "big") / 2**16)


class MostlyUnused(nn.Linear):
    def __init__(self):
        super().__init__(8, 4)
        self.spare = nn.Parameter(torch.zeros(30_000_000))


class Transposed(nn.Linear):
    def __init__(self):
        super().__init__(8, 4)

    def forward(self, x):
        return F.dropout(super().forward(x).transpose(1, 2))


def dropping():
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.Dropout())
