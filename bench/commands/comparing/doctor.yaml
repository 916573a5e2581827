# What `bench doctor` measures when it is given no suite: one case for each thing that noise acts on.
suite: doctor
benchmarks:
  - {name: dispatch, op: linear, params: {input: [1, 16], out_features: 16}}
  - {name: compute, op: linear, params: {input: [128, 128], out_features: 128}}
  - {name: memory, op: batch_norm, params: {input: [1, 256, 56, 56]}}
  - {name: layer, op: conv2d, params: {input: [1, 64, 56, 56], out_channels: 64, kernel_size: 3}}
