suite: conv2d
description: The kinds of convolution that vision models use.
defaults:
  backend: [dense, native, channels_last, mkldnn]
benchmarks:
  - name: 3x3
    op: conv2d
    params: {input: [$batch, 64, 56, 56], out_channels: 64, kernel_size: 3, padding: 1}
    matrix: {batch: [1, 8]}

  - name: pointwise
    op: conv2d
    params: {input: [$batch, 256, 28, 28], out_channels: 128, kernel_size: 1, bias: false}
    matrix: {batch: [1, 8]}

  - name: grouped
    op: conv2d
    params: {input: [1, 128, 56, 56], out_channels: 128, kernel_size: 3, padding: 1}
    matrix: {groups: [4, 32]}

  - name: depthwise
    op: conv2d
    params: {input: [1, 144, 56, 56], out_channels: 144, kernel_size: 3, padding: 1, groups: 144}
    matrix: {stride: [1, 2]}

  - name: depthwise_7x7
    op: conv2d
    params: {input: [1, 192, 28, 28], out_channels: 192, kernel_size: 7, padding: same, groups: 192}

  - name: dilated
    op: conv2d
    params: {input: [1, 128, 33, 33], out_channels: 128, kernel_size: 3, padding: $rate, dilation: $rate}
    matrix: {rate: [2, 6]}

  - name: asymmetric
    op: conv2d
    params: {input: [1, 128, 17, 17], out_channels: 192, kernel_size: [1, 7], padding: [0, 3]}

  - name: patches
    op: conv2d
    params: {input: [1, 3, 224, 224], out_channels: 384, kernel_size: 16, stride: 16}

  - name: reflected
    op: conv2d
    params: {input: [1, 32, 64, 64], out_channels: 32, kernel_size: 3, padding: 1, padding_mode: reflect}
    backend: [dense, native, channels_last]

  - name: dtypes
    op: conv2d
    params: {input: [1, 64, 28, 28], out_channels: 64, kernel_size: 3, padding: 1}
    dtype: [float32, float64, bfloat16, float16]

  - name: threads
    op: conv2d
    params: {input: [4, 128, 28, 28], out_channels: 128, kernel_size: 3, padding: 1}
    threads: [1, 2]
