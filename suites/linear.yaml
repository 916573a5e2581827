suite: linear
description: Fully connected layers, from classifier heads to transformer blocks.
defaults:
  backend: [dense, mkldnn]
benchmarks:
  - name: classifier
    op: linear
    params: {input: [$batch, 2048], out_features: 1000}
    matrix: {batch: [1, 16, 128]}

  - name: small
    op: linear
    params: {input: [32, 64], out_features: 64}
    matrix: {bias: [true, false]}

  - name: bert_qkv
    op: linear
    params: {input: [1, $tokens, 768], out_features: 2304}
    matrix: {tokens: [16, 128]}

  - name: bert_attention_out
    op: linear
    params: {input: [1, 128, 768], out_features: 768}

  - name: bert_mlp_up
    op: linear
    params: {input: [1, 128, 768], out_features: 3072}

  - name: bert_mlp_down
    op: linear
    params: {input: [1, 128, 3072], out_features: 768}

  - name: vit_mlp_up
    op: linear
    params: {input: [2, 197, 384], out_features: 1536}

  - name: decoder_step
    op: linear
    params: {input: [$batch, 1, 2048], out_features: 5632, bias: false}
    matrix: {batch: [1, 8]}

  - name: dtypes
    op: linear
    params: {input: [64, 512], out_features: 512}
    backend: [dense, native, mkldnn]
    dtype: [float32, float64, bfloat16, float16]
