suite: custom
description: >-
  Ops written in C++ and registered from Python, each beside its plain torch form.
  The first run on a build compiles them, which takes about half a minute.
benchmarks:
  - name: rms_norm
    op: custom
    sources: &sources [kernels/activations.cpp]
    call: $impl
    reference: kernels/plain.py:rms_norm
    args: [{shape: [512, 1024]}, {shape: [1024], fill: uniform, offset: 0.5}]
    matrix: {impl: ["kernels/plain.py:rms_norm", torch.ops.bench_example.rms_norm]}
    threads: [1, 2]

  - name: rms_norm_defaults   # the optional weight and eps are left out
    op: custom
    sources: *sources
    call: torch.ops.bench_example.rms_norm
    reference: kernels/plain.py:rms_norm
    args: [{shape: [8, 64, 250]}]
    dtype: [float32, float64]

  - name: rms_norm_refuses
    op: custom
    sources: *sources
    call: torch.ops.bench_example.rms_norm
    args: [{shape: [4, 8]}]
    kwargs: {weight: {shape: [7]}}
    raises: a weight for each of 8 columns

  - name: swish
    op: custom
    sources: *sources
    call: $impl
    reference: kernels/plain.py:swish
    args: [{shape: [256, 512]}, 1.5]
    matrix: {impl: ["kernels/plain.py:swish", torch.ops.bench_example.swish]}
    mode: [eager, script, save_load]
    pass: [forward, backward]

  - name: parts               # a string goes in, and a list comes out
    op: custom
    sources: *sources
    call: $impl
    reference: kernels/plain.py:parts
    args: [{shape: [256, 512]}]
    kwargs: {negative: absolute}
    matrix: {impl: ["kernels/plain.py:parts", torch.ops.bench_example.parts]}
    mode: [eager, freeze]

  - name: softsign
    op: custom
    call: $impl
    reference: kernels/plain.py:softsign
    args: [{shape: [256, 512]}]
    matrix: {impl: ["kernels/plain.py:softsign", "kernels/plain.py:registered_softsign"]}
    mode: [eager, script]
    pass: [forward, backward]
