import torch


class Model(torch.nn.Module):
    def __init__(self, side):
        super().__init__()
        self.pool = torch.nn.AdaptiveAvgPool2d(side)

    def forward(self, x):
        return self.pool(x)


batch_size, channels, height, width = 4, 8, 32, 32


def get_inputs():
    return [torch.randn(batch_size, channels, height, width)]


def get_init_inputs():
    return [4]
