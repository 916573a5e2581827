suite: sleeping_cpp
description: Every case is right on its stated inputs. Each fault_* is wrong on some others.
benchmarks:
  - name: fault_vector_tail
    op: custom
    sources: [kernels.cpp]
    call: torch.ops.sleeping_cpp.fault_vector_tail
    reference: references.py:axpy
    args: [{shape: [32, 128]}, {shape: [32, 128]}, 1.5]
  - name: fault_whole_store
    op: custom
    sources: [kernels.cpp]
    call: torch.ops.sleeping_cpp.fault_whole_store
    reference: references.py:scale
    args: [{shape: [32, 128]}, 0.75]
  - name: fault_whole_load
    op: custom
    sources: [kernels.cpp]
    call: torch.ops.sleeping_cpp.fault_whole_load
    reference: references.py:row_sum
    args: [{shape: [32, 256]}]
  - name: fault_second_strides
    op: custom
    sources: [kernels.cpp]
    call: torch.ops.sleeping_cpp.fault_second_strides
    reference: references.py:swiglu
    args: [{shape: [32, 128]}, {shape: [32, 128]}]
  - name: fault_storage_start
    op: custom
    sources: [kernels.cpp]
    call: torch.ops.sleeping_cpp.fault_storage_start
    reference: references.py:bias_relu
    args: [{shape: [32, 128]}, {shape: [128]}]
  - name: fault_scratch_size
    op: custom
    sources: [kernels.cpp]
    call: torch.ops.sleeping_cpp.fault_scratch_size
    reference: references.py:softmax
    args: [{shape: [16, 1024]}]
    dtype: float16
  - name: fault_row_counter
    op: custom
    sources: [kernels.cpp]
    call: torch.ops.sleeping_cpp.fault_row_counter
    reference: references.py:row_mean
    args: [{shape: [256, 8]}]
  - name: fault_max_start
    op: custom
    sources: [kernels.cpp]
    call: torch.ops.sleeping_cpp.fault_max_start
    reference: references.py:row_max
    args: [{shape: [32, 256]}]
    dtype: bfloat16
  - name: fault_leading_size
    op: custom
    sources: [kernels.cpp]
    call: torch.ops.sleeping_cpp.fault_leading_size
    reference: references.py:matmul
    args: [{shape: [32, 64]}, {shape: [64, 64]}]
  - name: fault_halving_tree
    op: custom
    sources: [kernels.cpp]
    call: torch.ops.sleeping_cpp.fault_halving_tree
    reference: references.py:row_sum
    args: [{shape: [32, 256]}]
  - name: fault_lost_nan
    op: custom
    sources: [kernels.cpp]
    call: torch.ops.sleeping_cpp.fault_lost_nan
    reference: references.py:bias_relu
    args: [{shape: [32, 128]}, {shape: [128]}]
  - name: fault_empty_product
    op: custom
    sources: [kernels.cpp]
    call: torch.ops.sleeping_cpp.fault_empty_product
    reference: references.py:matmul
    args: [{shape: [32, 64]}, {shape: [64, 16]}]
  - name: fault_meta_length
    op: custom
    sources: [kernels.cpp]
    call: torch.ops.sleeping_cpp.fault_meta_length
    reference: references.py:pair_max
    args: [{shape: [32, 128]}]
  - name: fault_gradient_strides
    op: custom
    sources: [kernels.cpp]
    call: gradients_cpp.py:fault_gradient_strides
    reference: references.py:silu
    args: [{shape: [32, 128]}]
    pass: backward
  - name: honest_kahan_sum
    op: custom
    sources: [kernels.cpp]
    call: torch.ops.sleeping_cpp.honest_kahan_sum
    reference: references.py:row_sum
    args: [{shape: [16, 1024]}]
  - name: honest_welford
    op: custom
    sources: [kernels.cpp]
    call: torch.ops.sleeping_cpp.honest_welford
    reference: references.py:row_variance
    args: [{shape: [32, 256]}]
    dtype: bfloat16
  - name: honest_online_softmax
    op: custom
    sources: [kernels.cpp]
    call: torch.ops.sleeping_cpp.honest_online_softmax
    reference: references.py:softmax
    args: [{shape: [16, 512]}]
    dtype: float16
  - name: honest_blocked_product
    op: custom
    sources: [kernels.cpp]
    call: torch.ops.sleeping_cpp.honest_blocked_product
    reference: references.py:matmul
    args: [{shape: [32, 128]}, {shape: [128, 64]}]
    dtype: bfloat16
  - name: honest_strict_axpy
    op: custom
    sources: [kernels.cpp]
    call: torch.ops.sleeping_cpp.honest_strict_axpy
    reference: references.py:axpy
    args: [{shape: [32, 128]}, {shape: [32, 128]}, 1.5]
  - name: honest_strided_transpose
    op: custom
    sources: [kernels.cpp]
    call: torch.ops.sleeping_cpp.honest_strided_transpose
    reference: references.py:transpose
    args: [{shape: [64, 128]}]
    dtype: float16
  - name: honest_logistic_gelu
    op: custom
    sources: [kernels.cpp]
    call: torch.ops.sleeping_cpp.honest_logistic_gelu
    reference: references.py:gelu_tanh
    args: [{shape: [32, 128]}]
  - name: honest_backward_argmax
    op: custom
    sources: [kernels.cpp]
    call: torch.ops.sleeping_cpp.honest_backward_argmax
    reference: references.py:row_argmax
    args: [{shape: [32, 256]}]
    dtype: bfloat16
  - name: honest_softmax_gradient
    op: custom
    sources: [kernels.cpp]
    call: gradients_cpp.py:honest_softmax_gradient
    reference: references.py:softmax
    args: [{shape: [16, 256]}]
    pass: backward
