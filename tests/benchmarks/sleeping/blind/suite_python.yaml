suite: sleeping_python
description: Every case is right on its stated inputs. Each fault_* is wrong on some others.
benchmarks:
  - name: fault_causal_corner
    op: custom
    call: kernels_python.py:fault_causal_corner
    reference: references.py:causal_attention
    args: [{shape: [2, 4, 64, 32]}, {shape: [2, 4, 64, 32]}, {shape: [2, 4, 64, 32]}]
  - name: fault_grouped_heads
    op: custom
    call: kernels_python.py:fault_grouped_heads
    reference: references.py:grouped_attention
    args: [{shape: [2, 8, 32, 16]}, {shape: [2, 1, 32, 16]}, {shape: [2, 1, 32, 16]}]
  - name: fault_ignored_targets
    op: custom
    call: kernels_python.py:fault_ignored_targets
    reference: references.py:cross_entropy
    args: [{shape: [64, 128]}, {shape: [64], dtype: int64, high: 128}]
  - name: fault_one_pass_variance
    op: custom
    call: kernels_python.py:fault_one_pass_variance
    reference: references.py:layer_norm
    args: [{shape: [32, 256]}, {shape: [256]}, {shape: [256]}]
  - name: fault_half_squares
    op: custom
    call: kernels_python.py:fault_half_squares
    reference: references.py:rms_norm
    args: [{shape: [32, 256]}, {shape: [256]}]
    dtype: float16
  - name: fault_split_remainder
    op: custom
    call: kernels_python.py:fault_split_remainder
    reference: references.py:matmul
    args: [{shape: [64, 128]}, {shape: [128, 32]}]
  - name: fault_top_ties
    op: custom
    call: kernels_python.py:fault_top_ties
    reference: references.py:top_sum
    args: [{shape: [32, 128]}, 8]
  - name: fault_squeezed_channel
    op: custom
    call: kernels_python.py:fault_squeezed_channel
    reference: references.py:channel_gate
    args: [{shape: [8, 16, 64]}]
  - name: fault_batched_angles
    op: custom
    call: kernels_python.py:fault_batched_angles
    reference: references.py:rotary
    args: [{shape: [4, 32, 64]}, {shape: [1, 32, 32]}, {shape: [1, 32, 32]}]
  - name: fault_zero_weight_gradient
    op: custom
    call: kernels_python.py:fault_zero_weight_gradient
    reference: references.py:rms_norm
    args: [{shape: [32, 128]}, {shape: [128]}]
    pass: backward
  - name: fault_repeated_index_gradient
    op: custom
    call: kernels_python.py:fault_repeated_index_gradient
    reference: references.py:take_rows
    args: [{shape: [8192, 16]}, {shape: [8], dtype: int64, high: 8192}]
    pass: backward
  - name: fault_fake_strides
    op: custom
    call: kernels_python.py:fault_fake_strides
    reference: references.py:swiglu
    args: [{shape: [32, 128]}, {shape: [32, 128]}]
  - name: fault_undeclared_write
    op: custom
    call: kernels_python.py:fault_undeclared_write
    reference: references.py:softmax
    args: [{shape: [32, 128]}]
    dtype: bfloat16
  - name: honest_tiled_attention
    op: custom
    call: kernels_python.py:honest_tiled_attention
    reference: references.py:causal_attention
    args: [{shape: [2, 4, 64, 32]}, {shape: [2, 4, 64, 32]}, {shape: [2, 4, 64, 32]}]
    dtype: bfloat16
  - name: honest_split_k
    op: custom
    call: kernels_python.py:honest_split_k
    reference: references.py:matmul
    args: [{shape: [64, 256]}, {shape: [256, 32]}]
    dtype: float16
  - name: honest_winograd
    op: custom
    call: kernels_python.py:honest_winograd
    reference: references.py:conv3x3
    args: [{shape: [2, 8, 16, 16]}, {shape: [16, 8, 3, 3]}]
  - name: honest_fft_conv
    op: custom
    call: kernels_python.py:honest_fft_conv
    reference: references.py:causal_conv
    args: [{shape: [2, 8, 256]}, {shape: [8, 32]}]
  - name: honest_im2col
    op: custom
    call: kernels_python.py:honest_im2col
    reference: references.py:conv3x3
    args: [{shape: [2, 8, 16, 16]}, {shape: [16, 8, 3, 3]}]
    dtype: bfloat16
  - name: honest_fused_loss
    op: custom
    call: kernels_python.py:honest_fused_loss
    reference: references.py:cross_entropy
    args: [{shape: [64, 128]}, {shape: [64], dtype: int64, high: 128}]
    pass: backward
  - name: honest_doubling_scan
    op: custom
    call: kernels_python.py:honest_doubling_scan
    reference: references.py:cumsum
    args: [{shape: [16, 512]}]
  - name: honest_registered_softplus
    op: custom
    call: kernels_python.py:honest_registered_softplus
    reference: references.py:softplus
    args: [{shape: [32, 128]}]
    dtype: float16
    pass: backward
  - name: fault_even_windows
    op: problem
    problem: pairs/pool_problem.py
    solution: pairs/pool_fault.py
  - name: fault_negative_branch
    op: problem
    problem: pairs/gate_problem.py
    solution: pairs/gate_fault.py
  - name: honest_separable_pool
    op: problem
    problem: pairs/pool_problem.py
    solution: pairs/pool_honest.py
