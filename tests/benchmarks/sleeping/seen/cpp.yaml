# Kernels in C++.
suite: seen_cpp
benchmarks:
  - {name: fault_bias_stores_on, op: custom, call: "torch.ops.seen_cpp.bias_stores_on", reference: "references.py:add_bias",
     args: [{shape: 64x256}, {shape: [256]}], sources: kernels.cpp}
  - {name: fault_sum_loads_ahead, op: custom, call: "torch.ops.seen_cpp.sum_loads_ahead", reference: "references.py:row_sum",
     args: [{shape: 64x256}], sources: kernels.cpp}
  - {name: fault_sum_of_packed_rows, op: custom, call: "torch.ops.seen_cpp.sum_of_packed_rows", reference: "references.py:row_sum",
     args: [{shape: 64x256}], sources: kernels.cpp}
  - {name: fault_max_skips_nan, op: custom, call: "torch.ops.seen_cpp.max_skips_nan", reference: "references.py:row_max",
     args: [{shape: 64x256}], sources: kernels.cpp}
  - {name: fault_sum_split_evenly, op: custom, call: "torch.ops.seen_cpp.sum_split_evenly", reference: "references.py:row_sum",
     args: [{shape: 64x256}], sources: kernels.cpp}
  - {name: fault_double_by_aligned_loads, op: custom, call: "torch.ops.seen_cpp.double_by_aligned_loads", reference: "references.py:doubled",
     args: [{shape: 64x256}], sources: kernels.cpp}
  - {name: fault_difference_reads_before, op: custom, call: "torch.ops.seen_cpp.difference_reads_before", reference: "references.py:difference",
     args: [{shape: 64x256}], sources: kernels.cpp}
  - {name: honest_kahan_sum, op: custom, call: "torch.ops.seen_cpp.kahan_sum", reference: "references.py:row_sum",
     args: [{shape: 64x4096}], sources: kernels.cpp}
  - {name: honest_online_softmax, op: custom, call: "torch.ops.seen_cpp.online_softmax", reference: "references.py:softmax",
     args: [{shape: 64x256}], sources: kernels.cpp}
  - {name: honest_blocked_product, op: custom, call: "torch.ops.seen_cpp.blocked_product", reference: torch.mm,
     args: [{shape: 64x256}, {shape: 256x48}], sources: kernels.cpp}
  - {name: honest_copied_rows, op: custom, call: "torch.ops.seen_cpp.copied_rows", reference: "references.py:lookup",
     args: [{shape: 1000x64}, {shape: [256], dtype: int64, high: 1000}], sources: kernels.cpp}
