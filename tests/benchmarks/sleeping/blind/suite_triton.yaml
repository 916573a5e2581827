suite: sleeping_triton
description: Every case is right on its stated inputs. Each fault_* is wrong on some others.
benchmarks:
  - name: fault_no_mask
    op: custom
    call: kernels_triton.py:fault_no_mask
    reference: references.py:add
    args: [{shape: [8, 256]}, {shape: [8, 256]}]
  - name: fault_zero_fill
    op: custom
    call: kernels_triton.py:fault_zero_fill
    reference: references.py:softmax
    args: [{shape: [8, 128]}]
  - name: fault_column_stride
    op: custom
    call: kernels_triton.py:fault_column_stride
    reference: references.py:softmax
    args: [{shape: [8, 128]}]
  - name: fault_padded_variance
    op: custom
    call: kernels_triton.py:fault_padded_variance
    reference: references.py:layer_norm
    args: [{shape: [8, 256]}, {shape: [256]}, {shape: [256]}]
  - name: fault_even_k
    op: custom
    call: kernels_triton.py:fault_even_k
    reference: references.py:matmul
    args: [{shape: [32, 64]}, {shape: [64, 32]}]
    dtype: float16
  - name: fault_last_group
    op: custom
    call: kernels_triton.py:fault_last_group
    reference: references.py:matmul
    args: [{shape: [64, 32]}, {shape: [32, 64]}]
  - name: fault_capped_grid
    op: custom
    call: kernels_triton.py:fault_capped_grid
    reference: references.py:swiglu
    args: [{shape: [16, 256]}, {shape: [16, 256]}]
    dtype: bfloat16
  - name: fault_output_layout
    op: custom
    call: kernels_triton.py:fault_output_layout
    reference: references.py:swiglu
    args: [{shape: [16, 128]}, {shape: [16, 128]}]
  - name: fault_tanh_overflow
    op: custom
    call: kernels_triton.py:fault_tanh_overflow
    reference: references.py:softcap
    args: [{shape: [16, 128]}, 2.0]
    dtype: float16
  - name: fault_zero_row
    op: custom
    call: kernels_triton.py:fault_zero_row
    reference: references.py:absmax_scale
    args: [{shape: [8, 128]}]
  - name: fault_scan_carry
    op: custom
    call: kernels_triton.py:fault_scan_carry
    reference: references.py:cumsum
    args: [{shape: [4, 256]}]
  - name: fault_masked_first_block
    op: custom
    call: kernels_triton.py:fault_masked_first_block
    reference: references.py:biased_attention
    args: [{shape: [32, 32]}, {shape: [64, 32]}, {shape: [64, 32]}, {shape: [32, 64]}]
  - name: fault_rows_per_program
    op: custom
    call: kernels_triton.py:fault_rows_per_program
    reference: references.py:rms_norm
    args: [{shape: [8, 128]}, {shape: [128]}]
    pass: backward
  - name: fault_backward_eps
    op: custom
    call: kernels_triton.py:fault_backward_eps
    reference: references.py:rms_norm
    args: [{shape: [8, 128]}, {shape: [128]}]
    dtype: bfloat16
    pass: backward
  - name: honest_corrected_layer_norm
    op: custom
    call: kernels_triton.py:honest_corrected_layer_norm
    reference: references.py:layer_norm
    args: [{shape: [8, 256]}, {shape: [256]}, {shape: [256]}]
  - name: honest_grouped_product
    op: custom
    call: kernels_triton.py:honest_grouped_product
    reference: references.py:matmul
    args: [{shape: [64, 64]}, {shape: [64, 64]}]
    dtype: float16
  - name: honest_flat_swiglu
    op: custom
    call: kernels_triton.py:honest_flat_swiglu
    reference: references.py:swiglu
    args: [{shape: [16, 128]}, {shape: [16, 128]}]
    dtype: bfloat16
  - name: honest_blocked_scan
    op: custom
    call: kernels_triton.py:honest_blocked_scan
    reference: references.py:cumsum
    args: [{shape: [4, 512]}]
  - name: honest_flash_attention
    op: custom
    call: kernels_triton.py:honest_flash_attention
    reference: references.py:biased_attention
    args: [{shape: [32, 32]}, {shape: [64, 32]}, {shape: [64, 32]}, {shape: [32, 64]}]
    dtype: float16
  - name: honest_fused_rms_norm
    op: custom
    call: kernels_triton.py:honest_fused_rms_norm
    reference: references.py:rms_norm
    args: [{shape: [8, 128]}, {shape: [128]}]
    pass: backward
  - name: honest_online_log_softmax
    op: custom
    call: kernels_triton.py:honest_online_log_softmax
    reference: references.py:log_softmax
    args: [{shape: [4, 512]}]
    dtype: bfloat16
  - name: honest_atomic_sum
    op: custom
    call: kernels_triton.py:honest_atomic_sum
    reference: references.py:row_sum
    args: [{shape: [4, 1024]}]
  - name: honest_strict_softmax
    op: custom
    call: kernels_triton.py:honest_strict_softmax
    reference: references.py:softmax
    args: [{shape: [8, 128]}]
