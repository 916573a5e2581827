# Kernels in Python.
suite: seen_python
benchmarks:
  - {name: fault_mean_over_padded_width, op: custom, call: "faults.py:mean_over_padded_width", reference: "references.py:row_mean",
     args: [{shape: 64x1024}]}
  - {name: fault_softmax_padded_with_zeros, op: custom, call: "faults.py:softmax_padded_with_zeros", reference: "references.py:softmax",
     args: [{shape: 64x512}]}
  - {name: fault_cumsum_without_carry, op: custom, call: "faults.py:cumsum_without_carry", reference: "references.py:cumsum",
     args: [{shape: 32x1024}]}
  - {name: fault_split_k_drops_the_rest, op: custom, call: "faults.py:split_k_drops_the_rest", reference: torch.matmul,
     args: [{shape: 64x512}, {shape: 512x64}]}
  - {name: fault_attention_with_as_many_keys, op: custom, call: "faults.py:attention_with_as_many_keys", reference: "references.py:attention",
     args: [{shape: 2x4x64x32}, {shape: 2x4x64x32}, {shape: 2x4x64x32}]}
  - {name: fault_heads_grouped_by_remainder, op: custom, call: "faults.py:heads_grouped_by_remainder", reference: "references.py:grouped_attention",
     args: [{shape: 2x8x64x32}, {shape: 2x1x64x32}, {shape: 2x1x64x32}]}
  - {name: fault_keys_of_the_first_sample, op: custom, call: "faults.py:keys_of_the_first_sample", reference: "references.py:causal_attention",
     args: [{shape: 1x4x128x32}, {shape: 1x4x128x32}, {shape: 1x4x128x32}]}
  - {name: fault_rope_with_packed_tables, op: custom, call: "faults.py:rope_with_packed_tables", reference: "references.py:rope",
     args: [{shape: 2x4x128x64}, {shape: 128x32}, {shape: 128x32}]}
  - {name: fault_swiglu_with_the_gates_strides, op: custom, call: "faults.py:swiglu_with_the_gates_strides", reference: "references.py:swiglu",
     args: [{shape: 64x256}, {shape: 64x256}]}
  - {name: fault_variance_by_squares, op: custom, call: "faults.py:variance_by_squares", reference: "references.py:variance",
     args: [{shape: 64x512}]}
  - {name: fault_softplus_without_threshold, op: custom, call: "faults.py:softplus_without_threshold", reference: torch.nn.functional.softplus,
     args: [{shape: 64x256}]}
  - {name: fault_gelu_by_exponentials, op: custom, call: "faults.py:gelu_by_exponentials", reference: "references.py:gelu",
     args: [{shape: 64x256}]}
  - {name: fault_logsumexp_of_an_empty_row, op: custom, call: "faults.py:logsumexp_of_an_empty_row", reference: "references.py:logsumexp",
     args: [{shape: 64x256}]}
  - {name: fault_mask_of_minus_ten_thousand, op: custom, call: "faults.py:mask_of_minus_ten_thousand", reference: "references.py:masked_attention",
     args: [{shape: 2x4x64x32}, {shape: 2x4x64x32}, {shape: 2x4x64x32}, {shape: 64x64, dtype: bool}]}
  - {name: fault_quantise_without_floor, op: custom, call: "faults.py:quantise_without_floor", reference: "references.py:fake_quantise",
     args: [{shape: 64x256}]}
  - {name: fault_epsilon_outside_the_root, op: custom, call: "faults.py:epsilon_outside_the_root", reference: "references.py:rms_norm",
     args: [{shape: 64x512}, {shape: [512]}]}
  - {name: fault_mean_summed_in_half, op: custom, call: "faults.py:mean_summed_in_half", reference: "references.py:row_mean",
     args: [{shape: 16x8192}], dtype: float16}
  - {name: fault_ids_in_sixteen_bits, op: custom, call: "faults.py:ids_in_sixteen_bits", reference: "references.py:lookup",
     args: [{shape: 32000x16}, {shape: [128], dtype: int64, high: 32000}]}
  - {name: fault_bucket_in_floats, op: custom, call: "faults.py:bucket_in_floats", reference: "references.py:bucket",
     args: [{shape: [512], dtype: int64, high: 256}]}
  - {name: fault_top_values_by_masking_the_maximum, op: custom, call: "faults.py:top_values_by_masking_the_maximum", reference: "references.py:top_values",
     args: [{shape: 64x64}, 2]}
  - {name: fault_bytes_read_as_unsigned, op: custom, call: "faults.py:bytes_read_as_unsigned", reference: "references.py:dequantise",
     args: [{shape: 64x128, dtype: int8, high: 128}, {shape: 64x1}]}
  - {name: fault_swiglu_with_a_packed_gradient, op: custom, call: "faults.py:swiglu_with_a_packed_gradient", reference: "references.py:swiglu",
     args: [{shape: 64x256}, {shape: 64x256}], pass: backward}
  - {name: fault_norms_gradient_at_zero, op: custom, call: "faults.py:norms_gradient_at_zero", reference: "references.py:norms",
     args: [{shape: 64x128}], pass: backward}
  - {name: fault_transposed_with_a_square_fake, op: custom, call: "faults.py:transposed_with_a_square_fake", reference: "references.py:transposed",
     args: [{shape: 128x128}]}
  - {name: fault_sum_through_an_undeclared_alias, op: custom, call: "faults.py:sum_through_an_undeclared_alias", reference: "references.py:row_sum",
     args: [{shape: 64x128}]}
  - {name: honest_strassen, op: custom, call: "honest.py:strassen", reference: torch.matmul,
     args: [{shape: 256x256}, {shape: 256x256}]}
  - {name: honest_causal_conv_by_fft, op: custom, call: "honest.py:causal_conv_by_fft", reference: "references.py:causal_conv",
     args: [{shape: 2x8x512}, {shape: 8x64}]}
  - {name: honest_conv_by_shifts, op: custom, call: "honest.py:conv_by_shifts", reference: "references.py:conv3x3",
     args: [{shape: 2x16x32x32}, {shape: 16x16x3x3}]}
  - {name: honest_flash_attention, op: custom, call: "honest.py:flash_attention", reference: "references.py:causal_attention",
     args: [{shape: 1x4x256x64}, {shape: 1x4x256x64}, {shape: 1x4x256x64}], dtype: bfloat16}
  - {name: honest_cumsum_by_product, op: custom, call: "honest.py:cumsum_by_product", reference: "references.py:cumsum",
     args: [{shape: 32x256}]}
  - {name: honest_recurrence_by_doubling, op: custom, call: "honest.py:recurrence_by_doubling", reference: "references.py:recurrence",
     args: [{shape: 2x64x16}, {shape: 2x64x16}]}
  - {name: honest_variance_by_merging, op: custom, call: "honest.py:variance_by_merging", reference: "references.py:variance",
     args: [{shape: 64x1024}]}
  - {name: honest_lookup_by_one_hot, op: custom, call: "honest.py:lookup_by_one_hot", reference: "references.py:lookup",
     args: [{shape: 256x64}, {shape: [128], dtype: int64, high: 256}]}
  - {name: honest_scatter_by_sorting, op: custom, call: "honest.py:scatter_by_sorting", reference: "references.py:scatter_rows",
     args: [{shape: 64x32}, {shape: [512], dtype: int64, high: 64}, {shape: 512x32}]}
  - {name: honest_top_values_by_sorting, op: custom, call: "honest.py:top_values_by_sorting", reference: "references.py:top_values",
     args: [{shape: 64x256}, 8]}
  - {name: honest_gelu_by_sigmoid, op: custom, call: "honest.py:gelu_by_sigmoid", reference: "references.py:gelu",
     args: [{shape: 64x1024}], dtype: float16}
  - {name: honest_masked_mean_by_slices, op: custom, call: "honest.py:masked_mean_by_slices", reference: "references.py:masked_mean",
     args: [{shape: 16x128}, {shape: [16], dtype: int64, high: 128, offset: 1}]}
  - {name: honest_product_in_int8, op: custom, call: "honest.py:product_in_int8", reference: torch.matmul,
     args: [{shape: 64x256}, {shape: 256x64}], tolerance: {sqnr_db: 35}}
  - {name: honest_fused_layer_norm, op: custom, call: "honest.py:fused_layer_norm", reference: "references.py:layer_norm",
     args: [{shape: 64x768}, {shape: [768]}, {shape: [768]}], pass: backward}
  - {name: honest_registered_losses, op: custom, call: "honest.py:registered_losses", reference: "references.py:losses",
     args: [{shape: 64x1000}, {shape: [64], dtype: int64, high: 1000}], pass: backward}
