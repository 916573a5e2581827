suite: smoke
description: Every op on every backend that it has, at small sizes. Under a minute.
benchmarks:
  - name: conv
    op: conv2d
    params: {input: [2, 16, 28, 28], out_channels: 32, kernel_size: 3, padding: 1}
    matrix: {groups: [1, 16]}
    backend: &images [dense, native, channels_last, mkldnn]

  - name: conv_dtypes
    op: conv2d
    params: {input: [1, 8, 17, 15], out_channels: 8, kernel_size: 3, stride: 2, dilation: 2, bias: false}
    dtype: [float64, bfloat16, float16]

  - name: max_pool
    op: max_pool2d
    params: {input: [2, 16, 28, 28], kernel_size: 3, stride: 2, padding: 1}
    backend: *images

  - name: avg_pool
    op: avg_pool2d
    params: {input: [2, 16, 28, 28], kernel_size: 3, stride: 2, padding: 1, count_include_pad: false}
    backend: *images

  - name: adaptive_pool
    op: adaptive_avg_pool2d
    params: {input: [2, 16, 28, 28], output_size: 7}
    backend: *images

  - name: batch_norm
    op: batch_norm
    params: {input: [2, 16, 28, 28]}
    matrix: {training: [false, true]}
    backend: *images

  - name: linear
    op: linear
    params: {input: [4, 16, 128], out_features: 128}
    backend: [dense, native, mkldnn]

  - name: spmm
    op: sparse_matmul
    params: {input: {shape: [256, 256], density: $density, pattern: block}, columns: 32}
    matrix: {density: [0.02, 0.5]}
    backend: [dense, sparse_coo, sparse_csr, sparse_csc, sparse_bsr]

  - name: softmax
    op: custom
    call: torch.softmax
    args: [{shape: [64, 256]}, -1]
