suite: batchnorm
description: Batch normalisation in evaluation and in training, where the running statistics are checked too.
defaults:
  backend: [dense, channels_last, mkldnn]
benchmarks:
  - name: images
    op: batch_norm
    matrix:
      input: [8x64x56x56, 8x256x14x14, 32x512x7x7]
      training: [false, true]

  - name: without_affine
    op: batch_norm
    params: {input: [8, 128, 28, 28], affine: false}
    matrix: {training: [false, true]}
    backend: [dense, channels_last]

  - name: features
    op: batch_norm
    params: {input: [512, 1024]}
    matrix: {training: [false, true]}
    backend: dense

  - name: dtypes
    op: batch_norm
    params: {input: [8, 128, 28, 28]}
    matrix: {training: [false, true]}
    dtype: [float64, bfloat16, float16]
