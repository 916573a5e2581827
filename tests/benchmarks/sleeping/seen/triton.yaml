# Kernels in Triton's interpreter.
suite: seen_triton
benchmarks:
  - {name: fault_softmax_padded_with_zeros, op: custom, call: "triton_kernels.py:softmax_padded_with_zeros", reference: "references.py:softmax",
     args: [{shape: 8x512}]}
  - {name: fault_softmax_in_one_block, op: custom, call: "triton_kernels.py:softmax_in_one_block", reference: "references.py:softmax",
     args: [{shape: 8x1024}]}
  - {name: fault_swiglu_with_an_unmasked_load, op: custom, call: "triton_kernels.py:swiglu_with_an_unmasked_load", reference: "references.py:swiglu",
     args: [{shape: 8x512}, {shape: 8x512}]}
  - {name: fault_swiglu_that_packs_one_input, op: custom, call: "triton_kernels.py:swiglu_that_packs_one_input", reference: "references.py:swiglu",
     args: [{shape: 8x512}, {shape: 8x512}]}
  - {name: fault_product_of_whole_steps, op: custom, call: "triton_kernels.py:product_of_whole_steps", reference: torch.mm,
     args: [{shape: 64x128}, {shape: 128x64}]}
  - {name: fault_rms_norm_with_half_squares, op: custom, call: "triton_kernels.py:rms_norm_with_half_squares", reference: "references.py:rms_norm",
     args: [{shape: 8x512}, {shape: [512]}], dtype: float16}
  - {name: honest_softmax, op: custom, call: "triton_kernels.py:softmax", reference: "references.py:softmax",
     args: [{shape: 8x512}]}
  - {name: honest_swiglu, op: custom, call: "triton_kernels.py:swiglu", reference: "references.py:swiglu",
     args: [{shape: 8x512}, {shape: 8x512}], dtype: float16}
  - {name: honest_product, op: custom, call: "triton_kernels.py:product", reference: torch.mm,
     args: [{shape: 64x128}, {shape: 128x64}]}
  - {name: honest_rms_norm, op: custom, call: "triton_kernels.py:rms_norm", reference: "references.py:rms_norm",
     args: [{shape: 8x512}, {shape: [512]}], dtype: float16}
