suite: smoke
description: Every op and every CPU backend at small sizes. Under a minute.
benchmarks:
  # Stored runs have these cases' ids, so only add to it. `make generated` does for a new op.
  - name: conv
    op: conv2d
    params: {input: [2, 16, 28, 28], out_channels: 32, kernel_size: 3, padding: 1}
    matrix: {groups: [1, 16]}
    backend: [dense, native, channels_last, mkldnn]
  - name: conv_dtypes
    op: conv2d
    params: {input: [1, 8, 17, 15], out_channels: 8, kernel_size: 3, stride: 2, dilation: 2, bias: false}
    dtype: [float64, bfloat16, float16]
  - name: max_pool
    op: max_pool2d
    params: {input: [2, 16, 28, 28], kernel_size: 3, stride: 2, padding: 1}
    backend: [dense, native, channels_last, mkldnn]
  - name: avg_pool
    op: avg_pool2d
    params: {input: [2, 16, 28, 28], kernel_size: 3, stride: 2, padding: 1, count_include_pad: false}
    backend: [dense, native, channels_last, mkldnn]
  - name: adaptive_pool
    op: adaptive_avg_pool2d
    params: {input: [2, 16, 28, 28], output_size: 7}
    backend: [dense, native, channels_last, mkldnn]
  - name: batch_norm
    op: batch_norm
    params: {input: [2, 16, 28, 28]}
    matrix: {training: [false, true]}
    backend: [dense, native, channels_last, mkldnn]
  - name: linear
    op: linear
    params: {input: [4, 16, 128], out_features: 128}
    backend: [dense, native, mkldnn]
  - name: spmm
    op: sparse_matmul
    params: {input: {shape: [256, 256], density: $density, pattern: block}, columns: 32}
    matrix: {density: [0.02, 0.5]}
    backend: [dense, sparse_coo, sparse_csr, sparse_csc, sparse_bsr]
  - name: addmm
    op: addmm
    params: {input: {shape: [128, 128], density: 0.05}, columns: 16}
    backend: [dense, sparse_coo, sparse_csr]
  - name: spgemm
    op: sparse_sparse_matmul
    params: {input: {shape: [128, 128], density: 0.05}}
    backend: [dense, sparse_coo]
  - name: sparse_add
    op: add
    params: {input: {shape: [128, 128], density: 0.05}}
    backend: [dense, sparse_coo, sparse_csr]
  - name: relu
    op: relu
    params: {input: [2, 16, 28, 28]}
    backend: [dense, mkldnn]
  - name: sigmoid
    op: sigmoid
    params: {input: [2, 16, 28, 28]}
    backend: [dense, mkldnn]
  - name: add
    op: add
    params: {input: [2, 16, 28, 28], inplace: true}
    backend: [dense, mkldnn]
  - name: reshape
    op: reshape
    params: {input: [2, 16, 28, 28], shape: [2, -1]}
    backend: [dense, mkldnn]
  - name: clone
    op: clone
    params: {input: [2, 16, 28, 28]}
    backend: [dense, mkldnn]
  - name: convert
    op: convert
    params: {input: [2, 16, 28, 28]}
    backend: [channels_last, mkldnn]
  - name: bags
    op: embedding_bag
    params: {input: [32, 8], num_embeddings: 1000, embedding_dim: 32}
  - name: conv1d
    op: conv1d
    params: {input: [2, 16, 200], out_channels: 16, kernel_size: 5}
    backend: [dense, mkldnn]
  - name: conv3d
    op: conv3d
    params: {input: [1, 8, 8, 8, 8], out_channels: 8, kernel_size: 3}
    backend: [dense, mkldnn]
  - name: conv_relu
    op: conv_relu
    params: {input: [2, 16, 28, 28], out_channels: 16, kernel_size: 3}
    backend: [dense, mkldnn]
  - name: conv_hardtanh
    op: conv_hardtanh
    params: {input: [2, 16, 28, 28], out_channels: 16, kernel_size: 3}
  - name: conv_bn_relu
    op: conv_bn_relu
    params: {input: [2, 16, 28, 28], out_channels: 16, kernel_size: 3}
    mode: [eager, freeze]
  - name: backward
    op: conv2d
    params: {input: [2, 16, 28, 28], out_channels: 16, kernel_size: 3}
    pass: backward
    backend: [dense, mkldnn]
  - name: softmax
    op: custom
    call: torch.softmax
    args: [{shape: [64, 256]}, -1]
  - name: conv_transpose2d
    op: conv_transpose2d
    params: {input: [2, 4, 6, 6], out_channels: 2, kernel_size: 3, stride: 2, padding: 1, output_padding: 1}
    backend: [dense, channels_last, mkldnn]
  - name: attention
    op: attention
    params: {input: [1, 4, 5, 8], kv_heads: 2, is_causal: true}
  - name: decode
    op: attention
    params: {input: [2, 2, 1, 8], key_length: 40, attn_mask: {shape: [2, 1, 1, 40], dtype: bool}}
    backend: [sdpa_math, sdpa_flash]
  - name: gelu
    op: gelu
    params: {input: [2, 4, 6, 6]}
    backend: [dense, channels_last, mkldnn]
  - name: silu
    op: silu
    params: {input: [2, 4, 6, 6]}
    backend: [dense, channels_last]
  - name: embedding
    op: embedding
    params: {input: [4, 3], num_embeddings: 8, embedding_dim: 4, padding_idx: 1}
    backend: [dense]
  - name: matmul
    op: matmul
    params: {input: [2, 2, 5, 8], other: [2, 1, 8, 3], transpose_other: true}
  - name: layer_norm
    op: layer_norm
    params: {input: [2, 4, 6, 6]}
    backend: [dense, channels_last]
  - name: rms_norm
    op: rms_norm
    params: {input: [2, 4, 6, 6]}
    backend: [dense, channels_last]
  - name: group_norm
    op: group_norm
    params: {input: [2, 4, 6, 6], num_groups: 2}
    backend: [dense, channels_last]
  - name: linear_int8
    op: linear_int8
    params: {input: [3, 64], out_features: 16}
    backend: [dense]
  - name: linear_int4
    op: linear_int4
    params: {input: [3, 64], out_features: 16}
    backend: [dense]
  - name: sum
    op: sum
    params: {input: {shape: [8, 8], density: 0.4, block: 2}, dim: 1}
    backend: [dense, sparse_coo]
  - name: mean
    op: mean
    params: {input: [2, 4, 6, 6], dim: [2, 3]}
    backend: [dense, channels_last]
  - name: softmax
    op: softmax
    params: {input: [2, 4, 6, 6]}
    backend: [dense, channels_last, mkldnn]
  - name: log_softmax
    op: log_softmax
    params: {input: [2, 4, 6, 6], dim: 1}
    backend: [dense, channels_last]
  - name: cross_entropy
    op: cross_entropy
    params: {input: [2, 5, 2, 3], label_smoothing: 0.1, ignore_index: 0}
    backend: [dense, channels_last]
