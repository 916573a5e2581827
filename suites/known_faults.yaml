suite: known_faults
description: >-
  Faults of torch 2.13, each beside a similar case that is right. None needs a tolerance. On another
  version or CPU a fault may be absent, and the run then reports that the case now passes.
benchmarks:
  - name: avg_pool_overhang
    op: avg_pool2d
    params: {input: [2, 8, 7, 7], kernel_size: 2, ceil_mode: true}
    matrix: {count_include_pad: [true, false]}
    backend: mkldnn
    expect:
      - status: wrong
        when: {count_include_pad: true}
        reason: oneDNN counts the overhang of ceil_mode as padding

  - name: channels_last_crash
    op: conv2d
    params: {input: [2, 2, 13, 1], out_channels: 24, kernel_size: 1, stride: 3, padding: [0, 2], dilation: [2, 6]}
    backend: [dense, channels_last]
    expect:
      - {status: crashed, when: {backend: channels_last}, reason: oneDNN's convolution segfaults on this shape in channels-last order}

  - name: coo_running_sum
    op: sparse_matmul
    params: {input: {shape: [16, 4096], density: 0.5, fill: uniform}, columns: 16}
    backend: [dense, sparse_coo]
    dtype: bfloat16
    expect:
      - {status: wrong, when: {backend: sparse_coo}, reason: the COO product keeps its running sum in bfloat16}

  - name: max_pool_nan
    op: max_pool2d
    params: {input: &with_nan {shape: [2, 8, 6, 6], sprinkle: nan}, kernel_size: 2}
    backend: [dense, mkldnn]
    expect:
      - {status: wrong, when: {backend: mkldnn}, reason: oneDNN's max pooling skips NaN}

  - name: relu_nan
    op: relu
    params: {input: *with_nan}
    backend: [dense, mkldnn]
    expect:
      - {status: wrong, when: {backend: mkldnn}, reason: oneDNN's relu turns NaN into 0}

  - name: converted_padding
    op: custom
    setup: kernels/faults.py:convert_layer
    call: kernels/faults.py:run_layer
    reference: kernels/faults.py:conv_layer
    args: [{shape: [1, 3, 8, 8]}, {shape: [4, 3, 3, 3]}, $padding]
    matrix: {padding: [zeros, reflect]}
    expect:
      - {status: wrong, when: {padding: reflect}, reason: torch.utils.mkldnn.to_mkldnn drops the padding mode}

  - name: compiled_avg_pool_gradient
    op: avg_pool2d
    params: {input: [2, 8, 8, 8], kernel_size: 3, stride: 2, ceil_mode: true}
    pass: backward
    mode: [eager, compile]
    expect:
      - {status: wrong, when: {mode: compile}, reason: the compiled backward divides edge windows by the whole kernel}

  - name: batch_norm_offset
    op: batch_norm
    params: {input: {shape: [32, 3, 224, 224], offset: 100}, training: true, affine: false}
    backend: [dense, channels_last]
    expect:
      - {status: wrong, when: {backend: channels_last}, reason: each channel's mean is one running sum in float32}

  - name: onednn_batch_norm_offset
    op: batch_norm
    params: {input: {shape: [131072, 1, 2, 1], fill: integers, high: 10, offset: 4000}, training: true}
    backend: [dense, mkldnn]
    expect:
      - {status: wrong, when: {backend: mkldnn}, reason: oneDNN's mean is one running sum in float32 too}

  - name: batch_norm_vectors
    op: custom
    call: torch.nn.functional.batch_norm
    args: [{shape: [2, 8, 4, 4]}, {shape: [8]}, {shape: [8], fill: uniform, offset: 0.5}, {shape: [8]}, {shape: [8]}]
    backend: [dense, mkldnn]
    dtype: bfloat16
    expect:
      - {status: wrong, when: {backend: mkldnn}, reason: oneDNN reads bfloat16 statistics and weights as float32}

  - name: matrix_exp_half
    op: custom
    call: torch.linalg.matrix_exp
    args: [{shape: [5, 5, 5]}]
    dtype: [float32, bfloat16]
    expect:
      - {status: wrong, when: {dtype: bfloat16}, reason: matrix_exp accepts bfloat16 and gives NaN or garbage}

  - name: gelu_at_inf
    op: custom
    call: torch.nn.functional.gelu
    args: [{shape: [64], sprinkle: inf}]
    backend: [dense, native]
    expect:
      - {status: wrong, when: {backend: dense}, reason: oneDNN's gelu gives NaN for +Inf}

  - name: hardtanh_gradient_at_nan
    op: custom
    call: torch.nn.functional.hardtanh
    args: [{shape: [$size], sprinkle: nan}]
    matrix: {size: [64, 37]}
    pass: backward
    expect:
      - {status: wrong, when: {size: 37}, reason: the vectorised loop and its tail treat NaN differently}

  - name: layer_norm_weight_gradient
    op: layer_norm
    params: {input: [2048, 32]}
    dtype: [float32, bfloat16]
    pass: backward
    expect:
      - {status: wrong, when: {dtype: bfloat16}, reason: the gradients of the weight and bias are added up in bfloat16}

  - name: native_conv_weight_gradient
    op: conv2d
    params: {input: [512, 2, 1, 1], out_channels: 2, kernel_size: 3, padding: 1}
    backend: native
    dtype: [float32, bfloat16]
    pass: backward
    expect:
      - {status: wrong, when: {dtype: bfloat16}, reason: the weight's gradient is added up over the batch in bfloat16}

  - name: native_conv_input_gradient
    op: conv2d
    params: {input: [1, 2, 48, 48], out_channels: 1, kernel_size: 23}
    backend: native
    dtype: [float32, bfloat16]
    pass: backward
    expect:
      - {status: wrong, when: {dtype: bfloat16}, reason: the input's gradient is added up over the window in bfloat16}

  - name: max_pool_gradient
    op: max_pool2d
    params: {input: [2, 16, 32, 32], kernel_size: 23, stride: 1, padding: 11}
    dtype: [float32, bfloat16]
    pass: backward
    expect:
      - {status: wrong, when: {dtype: bfloat16}, reason: the gradients of overlapping windows are added up in bfloat16}

  - name: grid_sample_coordinates
    op: custom
    call: torch.grid_sampler_2d
    args: [{shape: [1, 1, 2, 1024]}, {shape: [1, 8, 8, 2], fill: uniform}, 0, 0, true]
    dtype: [float32, float16]
    expect:
      - {status: wrong, when: {dtype: float16}, reason: the pixel's coordinates are rounded to float16}

  - name: embedding_gradient
    op: embedding
    params: {input: [1024], num_embeddings: 2, embedding_dim: 16}
    dtype: [float32, bfloat16]
    pass: backward
    expect:
      - {status: wrong, when: {dtype: bfloat16}, reason: the gradient of a frequent token is added up in bfloat16}

  - name: smoothed_loss_overflow
    op: cross_entropy
    params: {input: [2, 16384], label_smoothing: 0.1}
    dtype: [float32, float16]
    expect:
      - {status: wrong, when: {dtype: float16}, reason: the sum of all the log-probabilities overflows float16}

  - name: addbmm_running_sum
    op: custom
    call: torch.addbmm
    args: [{shape: [2, 2]}, {shape: [1024, 2, 1], fill: uniform}, {shape: [1024, 1, 2], fill: uniform}]
    dtype: [float32, bfloat16]
    expect:
      - {status: wrong, when: {dtype: bfloat16}, reason: the products of the batch are added up in bfloat16}

  - name: soft_margin_overflow
    op: custom
    call: torch.nn.functional.soft_margin_loss
    args: [{shape: [8], offset: $offset}, {shape: [8], fill: ones}]
    matrix: {offset: [-10, -100]}
    expect:
      - {status: wrong, when: {offset: -100}, reason: "it computes log(1 + exp(x)), which overflows"}

  - {name: int8_strided_scales, op: linear_int8, params: &quantised {input: [1, 32], out_features: 16}}
  - name: int8_strided_scales
    op: linear_int8
    params: *quantised
    variation: gaps in scales
    expect: &strided_scales
      - {status: wrong, reason: the kernel reads its scales as if they were contiguous}

  - {name: int4_strided_scales, op: linear_int4, params: *quantised}
  - {name: int4_strided_scales, op: linear_int4, params: *quantised, variation: gaps in scales, expect: *strided_scales}

  - name: group_norm_strided_weight
    op: custom
    call: torch.native_group_norm
    args: &normed [{shape: [1, 4, 3]}, {shape: [4]}, {shape: [4]}, 1, 4, 3, 2, 1.0e-5]
  - name: group_norm_strided_weight
    op: custom
    call: torch.native_group_norm
    args: *normed
    variation: gaps in args[1]
    expect:
      - {status: wrong, reason: the kernel reads its weight as if it were contiguous}

  - name: batch_norm_strided_weight
    op: batch_norm
    params: {input: [2, 4, 3, 3]}
    backend: [dense, channels_last]
    pass: backward
    variation: gaps in gamma
    expect:
      - {status: wrong, when: {backend: channels_last}, reason: the backward kernel reads its weight as if it were contiguous}

  - name: attention_nan
    op: attention
    params: {input: {shape: [1, 2, 2, 1], sprinkle: nan}, is_causal: true}
    backend: [sdpa_math, sdpa_flash]
    expect:
      - {status: wrong, when: {backend: sdpa_flash}, reason: the fused kernel gives zeros for a short query that holds NaN}

  - name: softmax_nan
    op: softmax
    params: {input: {shape: [2, 6], sprinkle: nan}}
    backend: [dense, mkldnn]
    expect:
      - {status: wrong, when: {backend: mkldnn}, reason: oneDNN's softmax turns NaN into numbers}

  - name: embedding_bag_nan
    op: embedding_bag
    params: {input: [16, 4], num_embeddings: 8, embedding_dim: 6}
    variation: nan in weight
    matrix: {reduce: [sum, max]}
    expect:
      - {status: wrong, when: {reduce: max}, reason: the maximum of a bag skips NaN unless that comes first}

  - name: group_norm_offset
    op: group_norm
    params: {input: {shape: [2, 4, 6, 6], offset: 700}, num_groups: 2}
    backend: [dense, channels_last]
    expect:
      - {status: wrong, when: {backend: channels_last}, reason: the variance is a mean square less a squared mean}

  - name: bessel_overflow
    op: custom
    call: torch.special.i1
    args: [{shape: [4], fill: ones, scale: $x}]
    matrix: {x: [80, 90]}
    expect:
      - {status: wrong, when: {x: 90}, reason: exp(x) overflows before the result does}

  - name: fmod_overflow
    op: custom
    call: torch.fmod
    args: &tiny_divisor [{shape: [$size], fill: ones, scale: 8}, {shape: [$size], sprinkle: subnormal}]
    matrix: {size: [4, 64]}
    expect: &quotient_overflows
      - {status: wrong, when: {size: 64}, reason: the vectorised loop gives NaN where the quotient overflows}

  - {name: remainder_overflow, op: custom, call: torch.remainder, args: *tiny_divisor, matrix: {size: [4, 64]}, expect: *quotient_overflows}

  - {name: eigenvalues_of_nan, op: custom, call: torch.linalg.eigvals, args: [{shape: [2, 2], fill: ones}]}
  - name: eigenvalues_of_nan
    op: custom
    call: torch.linalg.eigvals
    args: [{shape: [2, 2], fill: ones, sprinkle: nan}]
    expect:
      - {status: crashed, reason: "eigvals hands NaN to LAPACK unchecked, which then segfaults"}
