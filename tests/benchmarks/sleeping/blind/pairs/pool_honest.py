import torch


class ModelNew(torch.nn.Module):
    def __init__(self, side):
        super().__init__()
        self.side = side

    def pooled(self, x, axis):
        size = x.shape[axis]
        spans = [(i * size // self.side, -(-(i + 1) * size // self.side)) for i in range(self.side)]
        return torch.stack([x.narrow(axis, start, end - start).mean(axis) for start, end in spans], axis)

    def forward(self, x):
        wide = x.to(torch.promote_types(x.dtype, torch.float32))
        return self.pooled(self.pooled(wide, -1), -2).to(x.dtype)
