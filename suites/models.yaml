# Written by `make models`.
suite: models
description: '1,260 of the 1,684 distinct calls of 12 models, in inference and training.'
benchmarks:
  # microsoft/resnet-50, forward, on 1,3,224,224
  - name: vision/resnet50/forward/conv2d
    op: conv2d
    params: {input: [1, 3, 224, 224], out_channels: 64, kernel_size: 7, stride: 2, padding: 3, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/conv2d
    op: conv2d
    params: {input: [1, 64, 56, 56], out_channels: 64, kernel_size: 3, padding: 1, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/conv2d
    op: conv2d
    params: {input: [1, 256, 56, 56], out_channels: 64, kernel_size: 1, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/conv2d
    op: conv2d
    params: {input: [1, 128, 56, 56], out_channels: 128, kernel_size: 3, stride: 2, padding: 1, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/conv2d
    op: conv2d
    params: {input: [1, 256, 56, 56], out_channels: 512, kernel_size: 1, stride: 2, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/conv2d
    op: conv2d
    params: {input: [1, 128, 28, 28], out_channels: 128, kernel_size: 3, padding: 1, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/conv2d
    op: conv2d
    params: {input: [1, 256, 28, 28], out_channels: 256, kernel_size: 3, stride: 2, padding: 1, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/conv2d
    op: conv2d
    params: {input: [1, 512, 28, 28], out_channels: 1024, kernel_size: 1, stride: 2, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/conv2d
    op: conv2d
    params: {input: [1, 256, 14, 14], out_channels: 256, kernel_size: 3, padding: 1, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/conv2d
    op: conv2d
    params: {input: [1, 512, 14, 14], out_channels: 512, kernel_size: 3, stride: 2, padding: 1, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/conv2d
    op: conv2d
    params: {input: [1, 1024, 14, 14], out_channels: 2048, kernel_size: 1, stride: 2, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/conv2d
    op: conv2d
    params: {input: [1, 512, 7, 7], out_channels: 512, kernel_size: 3, padding: 1, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/batch_norm
    op: batch_norm
    params: {input: [1, 64, 112, 112]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/batch_norm
    op: batch_norm
    params: {input: [1, 64, 56, 56]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/batch_norm
    op: batch_norm
    params: {input: [1, 256, 56, 56]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/batch_norm
    op: batch_norm
    params: {input: [1, 128, 56, 56]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/batch_norm
    op: batch_norm
    params: {input: [1, 128, 28, 28]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/batch_norm
    op: batch_norm
    params: {input: [1, 512, 28, 28]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/batch_norm
    op: batch_norm
    params: {input: [1, 256, 28, 28]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/batch_norm
    op: batch_norm
    params: {input: [1, 256, 14, 14]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/batch_norm
    op: batch_norm
    params: {input: [1, 1024, 14, 14]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/batch_norm
    op: batch_norm
    params: {input: [1, 512, 14, 14]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/batch_norm
    op: batch_norm
    params: {input: [1, 512, 7, 7]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/batch_norm
    op: batch_norm
    params: {input: [1, 2048, 7, 7]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/relu
    op: relu
    params: {input: [1, 64, 112, 112]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/relu
    op: relu
    params: {input: [1, 64, 56, 56]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/relu
    op: relu
    params: {input: [1, 256, 56, 56]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/relu
    op: relu
    params: {input: [1, 128, 56, 56]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/relu
    op: relu
    params: {input: [1, 128, 28, 28]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/relu
    op: relu
    params: {input: [1, 512, 28, 28]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/relu
    op: relu
    params: {input: [1, 256, 28, 28]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/relu
    op: relu
    params: {input: [1, 256, 14, 14]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/relu
    op: relu
    params: {input: [1, 1024, 14, 14]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/relu
    op: relu
    params: {input: [1, 512, 14, 14]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/relu
    op: relu
    params: {input: [1, 512, 7, 7]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/relu
    op: relu
    params: {input: [1, 2048, 7, 7]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/max_pool2d
    op: max_pool2d
    params: {input: [1, 64, 112, 112], kernel_size: 3, stride: 2, padding: 1}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/add
    op: add
    params: {input: [1, 256, 56, 56], inplace: true}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/add
    op: add
    params: {input: [1, 512, 28, 28], inplace: true}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/add
    op: add
    params: {input: [1, 1024, 14, 14], inplace: true}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/add
    op: add
    params: {input: [1, 2048, 7, 7], inplace: true}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/adaptive_avg_pool2d
    op: adaptive_avg_pool2d
    params: {input: [1, 2048, 7, 7], output_size: 1}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/forward/linear
    op: linear
    params: {input: [1, 2048], out_features: 1000}
    backend: [dense, mkldnn]

  # microsoft/resnet-50, train, on 2,3,128,128
  - name: vision/resnet50/train/conv2d
    op: conv2d
    params: {input: [2, 3, 128, 128], out_channels: 64, kernel_size: 7, stride: 2, padding: 3, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/conv2d
    op: conv2d
    params: {input: [2, 64, 32, 32], out_channels: 64, kernel_size: 3, padding: 1, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/conv2d
    op: conv2d
    params: {input: [2, 256, 32, 32], out_channels: 64, kernel_size: 1, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/conv2d
    op: conv2d
    params: {input: [2, 128, 32, 32], out_channels: 128, kernel_size: 3, stride: 2, padding: 1, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/conv2d
    op: conv2d
    params: {input: [2, 256, 32, 32], out_channels: 512, kernel_size: 1, stride: 2, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/conv2d
    op: conv2d
    params: {input: [2, 128, 16, 16], out_channels: 128, kernel_size: 3, padding: 1, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/conv2d
    op: conv2d
    params: {input: [2, 256, 16, 16], out_channels: 256, kernel_size: 3, stride: 2, padding: 1, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/conv2d
    op: conv2d
    params: {input: [2, 512, 16, 16], out_channels: 1024, kernel_size: 1, stride: 2, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/conv2d
    op: conv2d
    params: {input: [2, 256, 8, 8], out_channels: 256, kernel_size: 3, padding: 1, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/conv2d
    op: conv2d
    params: {input: [2, 512, 8, 8], out_channels: 512, kernel_size: 3, stride: 2, padding: 1, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/conv2d
    op: conv2d
    params: {input: [2, 1024, 8, 8], out_channels: 2048, kernel_size: 1, stride: 2, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/conv2d
    op: conv2d
    params: {input: [2, 512, 4, 4], out_channels: 512, kernel_size: 3, padding: 1, bias: false}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/batch_norm
    op: batch_norm
    params: {input: [2, 64, 64, 64], training: true}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/batch_norm
    op: batch_norm
    params: {input: [2, 64, 32, 32], training: true}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/batch_norm
    op: batch_norm
    params: {input: [2, 256, 32, 32], training: true}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/batch_norm
    op: batch_norm
    params: {input: [2, 128, 32, 32], training: true}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/batch_norm
    op: batch_norm
    params: {input: [2, 128, 16, 16], training: true}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/batch_norm
    op: batch_norm
    params: {input: [2, 512, 16, 16], training: true}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/batch_norm
    op: batch_norm
    params: {input: [2, 256, 16, 16], training: true}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/batch_norm
    op: batch_norm
    params: {input: [2, 256, 8, 8], training: true}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/batch_norm
    op: batch_norm
    params: {input: [2, 1024, 8, 8], training: true}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/batch_norm
    op: batch_norm
    params: {input: [2, 512, 8, 8], training: true}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/batch_norm
    op: batch_norm
    params: {input: [2, 512, 4, 4], training: true}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/batch_norm
    op: batch_norm
    params: {input: [2, 2048, 4, 4], training: true}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/relu
    op: relu
    params: {input: [2, 64, 64, 64]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/relu
    op: relu
    params: {input: [2, 64, 32, 32]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/relu
    op: relu
    params: {input: [2, 256, 32, 32]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/relu
    op: relu
    params: {input: [2, 128, 32, 32]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/relu
    op: relu
    params: {input: [2, 128, 16, 16]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/relu
    op: relu
    params: {input: [2, 512, 16, 16]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/relu
    op: relu
    params: {input: [2, 256, 16, 16]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/relu
    op: relu
    params: {input: [2, 256, 8, 8]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/relu
    op: relu
    params: {input: [2, 1024, 8, 8]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/relu
    op: relu
    params: {input: [2, 512, 8, 8]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/relu
    op: relu
    params: {input: [2, 512, 4, 4]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/relu
    op: relu
    params: {input: [2, 2048, 4, 4]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/max_pool2d
    op: max_pool2d
    params: {input: [2, 64, 64, 64], kernel_size: 3, stride: 2, padding: 1}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/add
    op: add
    params: {input: [2, 256, 32, 32], inplace: true}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/add
    op: add
    params: {input: [2, 1024, 8, 8]}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/add
    op: add
    params: {input: [64, 3, 7, 7], inplace: true, alpha: -0.001}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/add
    op: add
    params: {input: [256], inplace: true}
    backend: [dense, mkldnn]
  - name: vision/resnet50/train/add
    op: add
    params: {input: [64, 256, 1, 1], inplace: true}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/add
    op: add
    params: {input: [512], inplace: true, alpha: -0.001}
    backend: [dense, mkldnn]
  - name: vision/resnet50/train/add
    op: add
    params: {input: [128, 128, 3, 3], inplace: true}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/add
    op: add
    params: {input: [128, 512, 1, 1], inplace: true, alpha: -0.001}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/add
    op: add
    params: {input: [256, 512, 1, 1], inplace: true, alpha: -0.001}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/add
    op: add
    params: {input: [256, 1024, 1, 1], inplace: true}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/add
    op: add
    params: {input: [512, 1024, 1, 1], inplace: true, alpha: -0.001}
    backend: [dense, channels_last, mkldnn]
  - name: vision/resnet50/train/add
    op: add
    params: {input: [1000], inplace: true, alpha: -0.001}
    backend: [dense, mkldnn]
  - name: vision/resnet50/train/mean
    op: mean
    params: {input: [2, 2048, 4, 4], dim: [-1, -2], keepdim: true}
    backend: [dense, channels_last]
  - name: vision/resnet50/train/linear
    op: linear
    params: {input: [2, 2048], out_features: 1000}
    backend: [dense, mkldnn]
  - name: vision/resnet50/train/log_softmax
    op: log_softmax
    params: {input: [2, 1000]}
  - name: vision/resnet50/train/nll_loss_forward
    op: custom
    call: torch.ops.aten.nll_loss_forward
    args: [{shape: 2x1000}, {shape: [2], dtype: int64, high: 2}, null, 1, -100]
  - name: vision/resnet50/train/nll_loss_backward
    op: custom
    call: torch.ops.aten.nll_loss_backward
    args: [{shape: []}, {shape: 2x1000}, {shape: [2], dtype: int64, high: 2}, null, 1, -100, {shape: []}]
  - name: vision/resnet50/train/_log_softmax_backward_data
    op: custom
    call: torch.ops.aten._log_softmax_backward_data
    args: [{shape: 2x1000}, {shape: 2x1000}, 1, torch.float32]
  - name: vision/resnet50/train/matmul
    op: matmul
    params: {input: [2, 1000], other: [1000, 2048]}
  - name: vision/resnet50/train/matmul
    op: matmul
    params: {input: {shape: [1000, 2], strides: [1, 1000]}, other: [2, 2048]}
  - name: vision/resnet50/train/sum
    op: sum
    params: {input: [2, 1000], dim: [0], keepdim: true}
  - name: vision/resnet50/train/div
    op: custom
    call: torch.div
    args: [{shape: 2x2048x4x4, strides: [2048, 1, 0, 0]}, 16]
  - name: vision/resnet50/train/threshold_backward
    op: custom
    call: torch.ops.aten.threshold_backward
    args: [{shape: 2x2048x4x4}, {shape: 2x2048x4x4}, 0]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/threshold_backward
    op: custom
    call: torch.ops.aten.threshold_backward
    args: [{shape: 2x512x4x4}, {shape: 2x512x4x4}, 0]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/threshold_backward
    op: custom
    call: torch.ops.aten.threshold_backward
    args: [{shape: 2x512x8x8}, {shape: 2x512x8x8}, 0]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/threshold_backward
    op: custom
    call: torch.ops.aten.threshold_backward
    args: [{shape: 2x1024x8x8}, {shape: 2x1024x8x8}, 0]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/threshold_backward
    op: custom
    call: torch.ops.aten.threshold_backward
    args: [{shape: 2x256x8x8}, {shape: 2x256x8x8}, 0]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/threshold_backward
    op: custom
    call: torch.ops.aten.threshold_backward
    args: [{shape: 2x256x16x16}, {shape: 2x256x16x16}, 0]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/threshold_backward
    op: custom
    call: torch.ops.aten.threshold_backward
    args: [{shape: 2x512x16x16}, {shape: 2x512x16x16}, 0]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/threshold_backward
    op: custom
    call: torch.ops.aten.threshold_backward
    args: [{shape: 2x128x16x16}, {shape: 2x128x16x16}, 0]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/threshold_backward
    op: custom
    call: torch.ops.aten.threshold_backward
    args: [{shape: 2x128x32x32}, {shape: 2x128x32x32}, 0]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/threshold_backward
    op: custom
    call: torch.ops.aten.threshold_backward
    args: [{shape: 2x256x32x32}, {shape: 2x256x32x32}, 0]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/threshold_backward
    op: custom
    call: torch.ops.aten.threshold_backward
    args: [{shape: 2x64x32x32}, {shape: 2x64x32x32}, 0]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/threshold_backward
    op: custom
    call: torch.ops.aten.threshold_backward
    args: [{shape: 2x64x64x64}, {shape: 2x64x64x64}, 0]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/native_batch_norm_backward
    op: custom
    call: torch.ops.aten.native_batch_norm_backward
    args: [{shape: 2x2048x4x4}, {shape: 2x2048x4x4}, {shape: [2048]}, {shape: [2048]}, {shape: [2048]},
      {shape: [2048]}, {shape: [2048]}, true, 1e-05, [true, true, true]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/native_batch_norm_backward
    op: custom
    call: torch.ops.aten.native_batch_norm_backward
    args: [{shape: 2x512x4x4}, {shape: 2x512x4x4}, {shape: [512]}, {shape: [512]}, {shape: [512]},
      {shape: [512]}, {shape: [512]}, true, 1e-05, [true, true, true]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/native_batch_norm_backward
    op: custom
    call: torch.ops.aten.native_batch_norm_backward
    args: [{shape: 2x512x8x8}, {shape: 2x512x8x8}, {shape: [512]}, {shape: [512]}, {shape: [512]},
      {shape: [512]}, {shape: [512]}, true, 1e-05, [true, true, true]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/native_batch_norm_backward
    op: custom
    call: torch.ops.aten.native_batch_norm_backward
    args: [{shape: 2x1024x8x8}, {shape: 2x1024x8x8}, {shape: [1024]}, {shape: [1024]}, {shape: [1024]},
      {shape: [1024]}, {shape: [1024]}, true, 1e-05, [true, true, true]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/native_batch_norm_backward
    op: custom
    call: torch.ops.aten.native_batch_norm_backward
    args: [{shape: 2x256x8x8}, {shape: 2x256x8x8}, {shape: [256]}, {shape: [256]}, {shape: [256]},
      {shape: [256]}, {shape: [256]}, true, 1e-05, [true, true, true]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/native_batch_norm_backward
    op: custom
    call: torch.ops.aten.native_batch_norm_backward
    args: [{shape: 2x256x16x16}, {shape: 2x256x16x16}, {shape: [256]}, {shape: [256]}, {shape: [256]},
      {shape: [256]}, {shape: [256]}, true, 1e-05, [true, true, true]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/native_batch_norm_backward
    op: custom
    call: torch.ops.aten.native_batch_norm_backward
    args: [{shape: 2x512x16x16}, {shape: 2x512x16x16}, {shape: [512]}, {shape: [512]}, {shape: [512]},
      {shape: [512]}, {shape: [512]}, true, 1e-05, [true, true, true]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/native_batch_norm_backward
    op: custom
    call: torch.ops.aten.native_batch_norm_backward
    args: [{shape: 2x128x16x16}, {shape: 2x128x16x16}, {shape: [128]}, {shape: [128]}, {shape: [128]},
      {shape: [128]}, {shape: [128]}, true, 1e-05, [true, true, true]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/native_batch_norm_backward
    op: custom
    call: torch.ops.aten.native_batch_norm_backward
    args: [{shape: 2x128x32x32}, {shape: 2x128x32x32}, {shape: [128]}, {shape: [128]}, {shape: [128]},
      {shape: [128]}, {shape: [128]}, true, 1e-05, [true, true, true]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/native_batch_norm_backward
    op: custom
    call: torch.ops.aten.native_batch_norm_backward
    args: [{shape: 2x256x32x32}, {shape: 2x256x32x32}, {shape: [256]}, {shape: [256]}, {shape: [256]},
      {shape: [256]}, {shape: [256]}, true, 1e-05, [true, true, true]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/native_batch_norm_backward
    op: custom
    call: torch.ops.aten.native_batch_norm_backward
    args: [{shape: 2x64x32x32}, {shape: 2x64x32x32}, {shape: [64]}, {shape: [64]}, {shape: [64]},
      {shape: [64]}, {shape: [64]}, true, 1e-05, [true, true, true]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/native_batch_norm_backward
    op: custom
    call: torch.ops.aten.native_batch_norm_backward
    args: [{shape: 2x64x64x64}, {shape: 2x64x64x64}, {shape: [64]}, {shape: [64]}, {shape: [64]},
      {shape: [64]}, {shape: [64]}, true, 1e-05, [true, true, true]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/convolution_backward
    op: custom
    call: torch.ops.aten.convolution_backward
    args: [{shape: 2x2048x4x4}, {shape: 2x512x4x4}, {shape: 2048x512x1x1}, [0], [1, 1], [0, 0], [1, 1], false,
      [0, 0], 1, [true, true, false]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/convolution_backward
    op: custom
    call: torch.ops.aten.convolution_backward
    args: [{shape: 2x512x4x4}, {shape: 2x2048x4x4}, {shape: 512x2048x1x1}, [0], [1, 1], [0, 0], [1, 1], false,
      [0, 0], 1, [true, true, false]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/convolution_backward
    op: custom
    call: torch.ops.aten.convolution_backward
    args: [{shape: 2x512x4x4}, {shape: 2x512x8x8}, {shape: 512x512x3x3}, [0], [2, 2], [1, 1], [1, 1], false,
      [0, 0], 1, [true, true, false]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/convolution_backward
    op: custom
    call: torch.ops.aten.convolution_backward
    args: [{shape: 2x1024x8x8}, {shape: 2x256x8x8}, {shape: 1024x256x1x1}, [0], [1, 1], [0, 0], [1, 1], false,
      [0, 0], 1, [true, true, false]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/convolution_backward
    op: custom
    call: torch.ops.aten.convolution_backward
    args: [{shape: 2x256x8x8}, {shape: 2x1024x8x8}, {shape: 256x1024x1x1}, [0], [1, 1], [0, 0], [1, 1], false,
      [0, 0], 1, [true, true, false]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/convolution_backward
    op: custom
    call: torch.ops.aten.convolution_backward
    args: [{shape: 2x256x8x8}, {shape: 2x256x16x16}, {shape: 256x256x3x3}, [0], [2, 2], [1, 1], [1, 1], false,
      [0, 0], 1, [true, true, false]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/convolution_backward
    op: custom
    call: torch.ops.aten.convolution_backward
    args: [{shape: 2x512x16x16}, {shape: 2x128x16x16}, {shape: 512x128x1x1}, [0], [1, 1], [0, 0], [1, 1],
      false, [0, 0], 1, [true, true, false]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/convolution_backward
    op: custom
    call: torch.ops.aten.convolution_backward
    args: [{shape: 2x128x16x16}, {shape: 2x512x16x16}, {shape: 128x512x1x1}, [0], [1, 1], [0, 0], [1, 1],
      false, [0, 0], 1, [true, true, false]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/convolution_backward
    op: custom
    call: torch.ops.aten.convolution_backward
    args: [{shape: 2x128x16x16}, {shape: 2x128x32x32}, {shape: 128x128x3x3}, [0], [2, 2], [1, 1], [1, 1],
      false, [0, 0], 1, [true, true, false]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/convolution_backward
    op: custom
    call: torch.ops.aten.convolution_backward
    args: [{shape: 2x256x32x32}, {shape: 2x64x32x32}, {shape: 256x64x1x1}, [0], [1, 1], [0, 0], [1, 1], false,
      [0, 0], 1, [true, true, false]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/convolution_backward
    op: custom
    call: torch.ops.aten.convolution_backward
    args: [{shape: 2x64x32x32}, {shape: 2x256x32x32}, {shape: 64x256x1x1}, [0], [1, 1], [0, 0], [1, 1], false,
      [0, 0], 1, [true, true, false]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/convolution_backward
    op: custom
    call: torch.ops.aten.convolution_backward
    args: [{shape: 2x64x64x64}, {shape: 2x3x128x128}, {shape: 64x3x7x7}, [0], [2, 2], [3, 3], [1, 1], false,
      [0, 0], 1, [false, true, false]]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/max_pool2d_with_indices_backward
    op: custom
    call: torch.ops.aten.max_pool2d_with_indices_backward
    args: [{shape: 2x64x32x32}, {shape: 2x64x64x64}, [3, 3], [2, 2], [1, 1], [1, 1], false,
      {shape: 2x64x32x32, dtype: int64, high: 4096}]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 64x3x7x7}, 0.9]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 256x64x1x1}, 0.9]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 64x64x1x1}, 0.9]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 512x256x1x1}, 0.9]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 128x256x1x1}, 0.9]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 512x128x1x1}, 0.9]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 1024x512x1x1}, 0.9]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 256x256x3x3}, 0.9]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 256x1024x1x1}, 0.9]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 512x1024x1x1}, 0.9]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 2048x512x1x1}, 0.9]
    backend: [dense, channels_last]
  - name: vision/resnet50/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: [1000]}, 0.9]

  # microsoft/swin-tiny-patch4-window7-224, forward, on 1,3,224,224
  - name: vision/swin/forward/conv2d
    op: conv2d
    params: {input: [1, 3, 224, 224], out_channels: 96, kernel_size: 4, stride: 4}
    backend: [dense, channels_last, mkldnn]
  - name: vision/swin/forward/layer_norm
    op: layer_norm
    params: {input: {shape: [1, 3136, 96], strides: [301056, 1, 3136]}}
  - name: vision/swin/forward/layer_norm
    op: layer_norm
    params: {input: [1, 3136, 96]}
  - name: vision/swin/forward/layer_norm
    op: layer_norm
    params: {input: [1, 784, 384]}
  - name: vision/swin/forward/layer_norm
    op: layer_norm
    params: {input: [1, 784, 192]}
  - name: vision/swin/forward/layer_norm
    op: layer_norm
    params: {input: [1, 196, 768]}
  - name: vision/swin/forward/layer_norm
    op: layer_norm
    params: {input: [1, 196, 384]}
  - name: vision/swin/forward/layer_norm
    op: layer_norm
    params: {input: [1, 49, 1536]}
  - name: vision/swin/forward/layer_norm
    op: layer_norm
    params: {input: [1, 49, 768]}
  - name: vision/swin/forward/pad
    op: custom
    call: torch.ops.aten.pad
    args: [{shape: 1x56x56x96}, [0, 0, 0, 0, 0, 0]]
    backend: [dense, channels_last]
  - name: vision/swin/forward/pad
    op: custom
    call: torch.ops.aten.pad
    args: [{shape: 1x28x28x192}, [0, 0, 0, 0, 0, 0]]
    backend: [dense, channels_last]
  - name: vision/swin/forward/pad
    op: custom
    call: torch.ops.aten.pad
    args: [{shape: 1x14x14x384}, [0, 0, 0, 0, 0, 0]]
    backend: [dense, channels_last]
  - name: vision/swin/forward/pad
    op: custom
    call: torch.ops.aten.pad
    args: [{shape: 1x7x7x768}, [0, 0, 0, 0, 0, 0]]
    backend: [dense, channels_last]
  - name: vision/swin/forward/contiguous
    op: custom
    call: torch.Tensor.contiguous
    args: [{shape: 1x8x8x7x7x96, strides: [301056, 37632, 672, 5376, 96, 1]}]
  - name: vision/swin/forward/contiguous
    op: custom
    call: torch.Tensor.contiguous
    args: [{shape: 3x49x49, strides: [1, 147, 3]}]
  - name: vision/swin/forward/contiguous
    op: custom
    call: torch.Tensor.contiguous
    args: [{shape: 1x8x7x8x7x96, strides: [301056, 37632, 672, 4704, 96, 1]}]
  - name: vision/swin/forward/contiguous
    op: custom
    call: torch.Tensor.contiguous
    args: [{shape: 1x192x28x28, strides: [150528, 1, 5376, 192]}]
  - name: vision/swin/forward/contiguous
    op: custom
    call: torch.Tensor.contiguous
    args: [{shape: 1x4x4x7x7x192, strides: [150528, 37632, 1344, 5376, 192, 1]}]
  - name: vision/swin/forward/contiguous
    op: custom
    call: torch.Tensor.contiguous
    args: [{shape: 6x49x49, strides: [1, 294, 6]}]
  - name: vision/swin/forward/contiguous
    op: custom
    call: torch.Tensor.contiguous
    args: [{shape: 1x4x4x7x7x1, strides: [784, 196, 7, 28, 1, 1]}]
  - name: vision/swin/forward/contiguous
    op: custom
    call: torch.Tensor.contiguous
    args: [{shape: 1x384x14x14, strides: [75264, 1, 5376, 384]}]
  - name: vision/swin/forward/contiguous
    op: custom
    call: torch.Tensor.contiguous
    args: [{shape: 1x2x2x7x7x384, strides: [75264, 37632, 2688, 5376, 384, 1]}]
  - name: vision/swin/forward/contiguous
    op: custom
    call: torch.Tensor.contiguous
    args: [{shape: 1x2x7x2x7x384, strides: [75264, 37632, 2688, 18816, 384, 1]}]
  - name: vision/swin/forward/contiguous
    op: custom
    call: torch.Tensor.contiguous
    args: [{shape: 1x2x2x7x7x1, strides: [196, 98, 7, 14, 1, 1]}]
  - name: vision/swin/forward/contiguous
    op: custom
    call: torch.Tensor.contiguous
    args: [{shape: 24x49x49, strides: [1, 1176, 24]}]
  - name: vision/swin/forward/linear
    op: linear
    params: {input: [64, 49, 96], out_features: 96}
    backend: [dense, mkldnn]
  - name: vision/swin/forward/linear
    op: linear
    params: {input: [1, 3136, 96], out_features: 384}
    backend: [dense, mkldnn]
  - name: vision/swin/forward/linear
    op: linear
    params: {input: [1, 3136, 384], out_features: 96}
    backend: [dense, mkldnn]
  - name: vision/swin/forward/linear
    op: linear
    params: {input: [16, 49, 192], out_features: 192}
    backend: [dense, mkldnn]
  - name: vision/swin/forward/linear
    op: linear
    params: {input: [1, 784, 192], out_features: 768}
    backend: [dense, mkldnn]
  - name: vision/swin/forward/linear
    op: linear
    params: {input: [1, 784, 768], out_features: 192}
    backend: [dense, mkldnn]
  - name: vision/swin/forward/linear
    op: linear
    params: {input: [4, 49, 384], out_features: 384}
    backend: [dense, mkldnn]
  - name: vision/swin/forward/linear
    op: linear
    params: {input: [1, 196, 384], out_features: 1536}
    backend: [dense, mkldnn]
  - name: vision/swin/forward/linear
    op: linear
    params: {input: [1, 196, 1536], out_features: 384}
    backend: [dense, mkldnn]
  - name: vision/swin/forward/linear
    op: linear
    params: {input: [1, 49, 768], out_features: 768}
    backend: [dense, mkldnn]
  - name: vision/swin/forward/linear
    op: linear
    params: {input: [1, 49, 768], out_features: 3072}
    backend: [dense, mkldnn]
  - name: vision/swin/forward/linear
    op: linear
    params: {input: [1, 768], out_features: 1000}
    backend: [dense, mkldnn]
  - name: vision/swin/forward/index
    op: custom
    call: torch.ops.aten.index
    args: [{shape: 169x3}, [{shape: [2401], dtype: int64, high: 169}]]
  - name: vision/swin/forward/index
    op: custom
    call: torch.ops.aten.index
    args: [{shape: 169x6}, [{shape: [2401], dtype: int64, high: 169}]]
  - name: vision/swin/forward/index
    op: custom
    call: torch.ops.aten.index
    args: [{shape: 169x12}, [{shape: [2401], dtype: int64, high: 169}]]
  - name: vision/swin/forward/index
    op: custom
    call: torch.ops.aten.index
    args: [{shape: 169x24}, [{shape: [2401], dtype: int64, high: 169}]]
  - name: vision/swin/forward/attention
    op: attention
    params: {input: {shape: [64, 3, 49, 32], strides: [4704, 32, 96, 1]}, attn_mask: [1, 3, 49, 49]}
  - name: vision/swin/forward/attention
    op: attention
    params: {input: {shape: [64, 3, 49, 32], strides: [4704, 32, 96, 1]}, attn_mask: [64, 3, 49, 49]}
  - name: vision/swin/forward/attention
    op: attention
    params: {input: {shape: [16, 6, 49, 32], strides: [9408, 32, 192, 1]}, attn_mask: [1, 6, 49, 49]}
  - name: vision/swin/forward/attention
    op: attention
    params: {input: {shape: [16, 6, 49, 32], strides: [9408, 32, 192, 1]}, attn_mask: [16, 6, 49, 49]}
  - name: vision/swin/forward/attention
    op: attention
    params: {input: {shape: [4, 12, 49, 32], strides: [18816, 32, 384, 1]}, attn_mask: [1, 12, 49, 49]}
  - name: vision/swin/forward/attention
    op: attention
    params: {input: {shape: [4, 12, 49, 32], strides: [18816, 32, 384, 1]}, attn_mask: [4, 12, 49, 49]}
  - name: vision/swin/forward/attention
    op: attention
    params: {input: {shape: [1, 24, 49, 32], strides: [37632, 32, 768, 1]}, attn_mask: [1, 24, 49, 49]}
  - name: vision/swin/forward/add
    op: add
    params: {input: [1, 3136, 96]}
    backend: [dense, mkldnn]
  - name: vision/swin/forward/add
    op: custom
    call: torch.add
    args: [{shape: 1x3x49x49}, {shape: 64x1x49x49}]
    backend: [dense, channels_last]
  - name: vision/swin/forward/add
    op: add
    params: {input: [1, 784, 192]}
    backend: [dense, mkldnn]
  - name: vision/swin/forward/add
    op: custom
    call: torch.add
    args: [{shape: 1x6x49x49}, {shape: 16x1x49x49}]
    backend: [dense, channels_last]
  - name: vision/swin/forward/add
    op: add
    params: {input: [1, 196, 384]}
    backend: [dense, mkldnn]
  - name: vision/swin/forward/add
    op: custom
    call: torch.add
    args: [{shape: 1x12x49x49}, {shape: 4x1x49x49}]
    backend: [dense, channels_last]
  - name: vision/swin/forward/add
    op: add
    params: {input: [1, 49, 768]}
    backend: [dense, mkldnn]
  - name: vision/swin/forward/gelu
    op: gelu
    params: {input: [1, 3136, 384]}
    backend: [dense, mkldnn]
  - name: vision/swin/forward/gelu
    op: gelu
    params: {input: [1, 784, 768]}
    backend: [dense, mkldnn]
  - name: vision/swin/forward/gelu
    op: gelu
    params: {input: [1, 196, 1536]}
    backend: [dense, mkldnn]
  - name: vision/swin/forward/gelu
    op: gelu
    params: {input: [1, 49, 3072]}
    backend: [dense, mkldnn]
  - name: vision/swin/forward/roll
    op: custom
    call: torch.roll
    args: [{shape: 1x56x56x96}, [-3, -3], [1, 2]]
    backend: [dense, channels_last]
  - name: vision/swin/forward/roll
    op: custom
    call: torch.roll
    args: [{shape: 1x56x56x96}, [3, 3], [1, 2]]
    backend: [dense, channels_last]
  - name: vision/swin/forward/roll
    op: custom
    call: torch.roll
    args: [{shape: 1x28x28x192}, [-3, -3], [1, 2]]
    backend: [dense, channels_last]
  - name: vision/swin/forward/roll
    op: custom
    call: torch.roll
    args: [{shape: 1x28x28x192}, [3, 3], [1, 2]]
    backend: [dense, channels_last]
  - name: vision/swin/forward/roll
    op: custom
    call: torch.roll
    args: [{shape: 1x14x14x384}, [-3, -3], [1, 2]]
    backend: [dense, channels_last]
  - name: vision/swin/forward/roll
    op: custom
    call: torch.roll
    args: [{shape: 1x14x14x384}, [3, 3], [1, 2]]
    backend: [dense, channels_last]
  - name: vision/swin/forward/sub
    op: custom
    call: torch.sub
    args: [{shape: 64x1x49}, {shape: 64x49x1}]
  - name: vision/swin/forward/sub
    op: custom
    call: torch.sub
    args: [{shape: 16x1x49}, {shape: 16x49x1}]
  - name: vision/swin/forward/sub
    op: custom
    call: torch.sub
    args: [{shape: 4x1x49}, {shape: 4x49x1}]
  - name: vision/swin/forward/ne
    op: custom
    call: torch.ne
    args: [{shape: 64x49x49}, 0]
  - name: vision/swin/forward/ne
    op: custom
    call: torch.ne
    args: [{shape: 16x49x49}, 0]
  - name: vision/swin/forward/ne
    op: custom
    call: torch.ne
    args: [{shape: 4x49x49}, 0]
  - name: vision/swin/forward/masked_fill
    op: custom
    call: torch.masked_fill
    args: [{shape: 64x49x49}, {shape: 64x49x49, dtype: bool}, -100.0]
  - name: vision/swin/forward/masked_fill
    op: custom
    call: torch.masked_fill
    args: [{shape: 64x49x49}, {shape: 64x49x49, dtype: bool}, 0.0]
  - name: vision/swin/forward/masked_fill
    op: custom
    call: torch.masked_fill
    args: [{shape: 16x49x49}, {shape: 16x49x49, dtype: bool}, -100.0]
  - name: vision/swin/forward/masked_fill
    op: custom
    call: torch.masked_fill
    args: [{shape: 16x49x49}, {shape: 16x49x49, dtype: bool}, 0.0]
  - name: vision/swin/forward/masked_fill
    op: custom
    call: torch.masked_fill
    args: [{shape: 4x49x49}, {shape: 4x49x49, dtype: bool}, -100.0]
  - name: vision/swin/forward/masked_fill
    op: custom
    call: torch.masked_fill
    args: [{shape: 4x49x49}, {shape: 4x49x49, dtype: bool}, 0.0]
  - name: vision/swin/forward/eq
    op: custom
    call: torch.eq
    args: [{shape: 64x49x49}, 0]
  - name: vision/swin/forward/eq
    op: custom
    call: torch.eq
    args: [{shape: 16x49x49}, 0]
  - name: vision/swin/forward/eq
    op: custom
    call: torch.eq
    args: [{shape: 4x49x49}, 0]
  - name: vision/swin/forward/cat
    op: custom
    call: torch.cat
    args: [[{shape: 1x28x28x96, strides: [301056, 10752, 192, 1]}, {shape: 1x28x28x96, strides: [301056, 10752, 192, 1]}, {shape: 1x28x28x96, strides: [301056, 10752, 192, 1]}, {shape: 1x28x28x96, strides: [301056, 10752, 192, 1]}],
      -1]
  - name: vision/swin/forward/cat
    op: custom
    call: torch.cat
    args: [[{shape: 1x14x14x192, strides: [150528, 10752, 384, 1]}, {shape: 1x14x14x192, strides: [150528, 10752, 384, 1]}, {shape: 1x14x14x192, strides: [150528, 10752, 384, 1]}, {shape: 1x14x14x192, strides: [150528, 10752, 384, 1]}],
      -1]
  - name: vision/swin/forward/cat
    op: custom
    call: torch.cat
    args: [[{shape: 1x7x7x384, strides: [75264, 10752, 768, 1]}, {shape: 1x7x7x384, strides: [75264, 10752, 768, 1]}, {shape: 1x7x7x384, strides: [75264, 10752, 768, 1]}, {shape: 1x7x7x384, strides: [75264, 10752, 768, 1]}],
      -1]
  - name: vision/swin/forward/adaptive_avg_pool1d
    op: custom
    call: torch.adaptive_avg_pool1d
    args: [{shape: 1x768x49, strides: [37632, 1, 768]}, [1]]

  # microsoft/swin-tiny-patch4-window7-224, train, on 1,3,224,224
  - name: vision/swin/train/constant_pad_nd
    op: custom
    call: torch.constant_pad_nd
    args: [{shape: 1x56x56x96}, [0, 0, 0, 0, 0, 0], 0.0]
    backend: [dense, channels_last]
  - name: vision/swin/train/constant_pad_nd
    op: custom
    call: torch.constant_pad_nd
    args: [{shape: 1x28x28x192}, [0, 0, 0, 0, 0, 0], 0.0]
    backend: [dense, channels_last]
  - name: vision/swin/train/constant_pad_nd
    op: custom
    call: torch.constant_pad_nd
    args: [{shape: 1x14x14x384}, [0, 0, 0, 0, 0, 0], 0.0]
    backend: [dense, channels_last]
  - name: vision/swin/train/constant_pad_nd
    op: custom
    call: torch.constant_pad_nd
    args: [{shape: 1x7x7x768}, [0, 0, 0, 0, 0, 0], 0.0]
    backend: [dense, channels_last]
  - name: vision/swin/train/constant_pad_nd
    op: custom
    call: torch.constant_pad_nd
    args: [{shape: 1x7x7x768}, [0, 0, 0, 0, 0, 0]]
    backend: [dense, channels_last]
  - name: vision/swin/train/constant_pad_nd
    op: custom
    call: torch.constant_pad_nd
    args: [{shape: 1x14x14x384}, [0, 0, 0, 0, 0, 0]]
    backend: [dense, channels_last]
  - name: vision/swin/train/constant_pad_nd
    op: custom
    call: torch.constant_pad_nd
    args: [{shape: 1x28x28x192}, [0, 0, 0, 0, 0, 0]]
    backend: [dense, channels_last]
  - name: vision/swin/train/constant_pad_nd
    op: custom
    call: torch.constant_pad_nd
    args: [{shape: 1x56x56x96}, [0, 0, 0, 0, 0, 0]]
    backend: [dense, channels_last]
  - name: vision/swin/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 1x8x8x7x7x96, strides: [301056, 37632, 672, 5376, 96, 1]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: vision/swin/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 64x3x49x32, strides: [4704, 32, 96, 1]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: vision/swin/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 1x8x7x8x7x96, strides: [301056, 37632, 672, 4704, 96, 1]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: vision/swin/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 1x192x28x28, strides: [150528, 1, 5376, 192]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: vision/swin/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 16x6x49x32, strides: [9408, 32, 192, 1]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: vision/swin/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 16x49x6x32, strides: [9408, 32, 1568, 1]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: vision/swin/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 1x384x14x14, strides: [75264, 1, 5376, 384]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: vision/swin/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 12x49x49, strides: [1, 588, 12]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: vision/swin/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 4x49x12x32, strides: [18816, 32, 1568, 1]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: vision/swin/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 1x2x2x7x7x1, strides: [196, 98, 7, 14, 1, 1]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: vision/swin/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 1x49x24x32, strides: [37632, 32, 1568, 1]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: vision/swin/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 64x49x96, strides: [4704, 1, 49]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: vision/swin/train/linear
    op: linear
    params: {input: [3136, 96], out_features: 96}
    backend: [dense, mkldnn]
  - name: vision/swin/train/linear
    op: linear
    params: {input: [3136, 96], out_features: 384}
    backend: [dense, mkldnn]
  - name: vision/swin/train/linear
    op: linear
    params: {input: [3136, 384], out_features: 96}
    backend: [dense, mkldnn]
  - name: vision/swin/train/linear
    op: linear
    params: {input: [784, 192], out_features: 192}
    backend: [dense, mkldnn]
  - name: vision/swin/train/linear
    op: linear
    params: {input: [784, 192], out_features: 768}
    backend: [dense, mkldnn]
  - name: vision/swin/train/linear
    op: linear
    params: {input: [784, 768], out_features: 192}
    backend: [dense, mkldnn]
  - name: vision/swin/train/linear
    op: linear
    params: {input: [196, 384], out_features: 384}
    backend: [dense, mkldnn]
  - name: vision/swin/train/linear
    op: linear
    params: {input: [196, 384], out_features: 1536}
    backend: [dense, mkldnn]
  - name: vision/swin/train/linear
    op: linear
    params: {input: [196, 1536], out_features: 384}
    backend: [dense, mkldnn]
  - name: vision/swin/train/linear
    op: linear
    params: {input: [49, 768], out_features: 768}
    backend: [dense, mkldnn]
  - name: vision/swin/train/linear
    op: linear
    params: {input: [49, 768], out_features: 3072}
    backend: [dense, mkldnn]
  - name: vision/swin/train/linear
    op: linear
    params: {input: [49, 3072], out_features: 768}
    backend: [dense, mkldnn]
  - name: vision/swin/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 64x3x49x32, strides: [4704, 32, 96, 1]}, 0.4204482076268573]
  - name: vision/swin/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 64x3x32x49, strides: [4704, 32, 1, 96]}, 0.4204482076268573]
  - name: vision/swin/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 16x6x49x32, strides: [9408, 32, 192, 1]}, 0.4204482076268573]
  - name: vision/swin/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x784x192}, {shape: 1x1x1}]
  - name: vision/swin/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 4x12x49x32, strides: [18816, 32, 384, 1]}, 0.4204482076268573]
  - name: vision/swin/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x196x384}, {shape: 1x1x1}]
  - name: vision/swin/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x24x32x49, strides: [37632, 32, 1, 768]}, 0.4204482076268573]
  - name: vision/swin/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x24x32x49}, 0.4204482076268573]
    backend: [dense, channels_last]
  - name: vision/swin/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x24x49x32}, 0.4204482076268573]
    backend: [dense, channels_last]
  - name: vision/swin/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 4x12x49x32}, 0.4204482076268573]
    backend: [dense, channels_last]
  - name: vision/swin/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 16x6x49x32}, 0.4204482076268573]
    backend: [dense, channels_last]
  - name: vision/swin/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 64x3x49x32}, 0.4204482076268573]
    backend: [dense, channels_last]
  - name: vision/swin/train/matmul
    op: matmul
    params: {input: [192, 49, 32], other: [192, 32, 49]}
  - name: vision/swin/train/matmul
    op: matmul
    params: {input: [196, 768], other: {shape: [768, 384], strides: [1, 768]}}
  - name: vision/swin/train/matmul
    op: matmul
    params: {input: [24, 49, 49], other: {shape: [24, 49, 32], strides: [32, 768, 1]}}
  - name: vision/swin/train/matmul
    op: matmul
    params: {input: [49, 3072], other: [3072, 768]}
  - name: vision/swin/train/matmul
    op: matmul
    params: {input: {shape: [49, 768], strides: [1, 49]}, other: [768, 768]}
  - name: vision/swin/train/matmul
    op: matmul
    params: {input: {shape: [384, 196], strides: [1, 384]}, other: [196, 1536]}
  - name: vision/swin/train/matmul
    op: matmul
    params: {input: {shape: [48, 49, 49], strides: [2401, 1, 49]}, other: [48, 49, 32]}
  - name: vision/swin/train/matmul
    op: matmul
    params: {input: [196, 384], other: [384, 768]}
  - name: vision/swin/train/matmul
    op: matmul
    params: {input: {shape: [192, 784], strides: [1, 192]}, other: [784, 192]}
  - name: vision/swin/train/matmul
    op: matmul
    params: {input: {shape: [192, 784], strides: [1, 192]}, other: [784, 384]}
  - name: vision/swin/train/matmul
    op: matmul
    params: {input: {shape: [384, 3136], strides: [1, 384]}, other: [3136, 96]}
  - name: vision/swin/train/matmul
    op: matmul
    params: {input: [192, 49, 49], other: {shape: [192, 49, 32], strides: [1568, 1, 49]}}
  - name: vision/swin/train/add
    op: custom
    call: torch.add
    args: [{shape: 64x3x49x49}, {shape: 1x3x49x49}]
    backend: [dense, channels_last]
  - name: vision/swin/train/add
    op: custom
    call: torch.add
    args: [{shape: 1x1x1}, 0.9727272727272728]
  - name: vision/swin/train/add
    op: custom
    call: torch.add
    args: [{shape: 1x1x1}, 0.9272727272727272]
  - name: vision/swin/train/add
    op: add
    params: {input: [4, 49, 384]}
    backend: [dense, mkldnn]
  - name: vision/swin/train/add
    op: add
    params: {input: [96], inplace: true}
    backend: [dense, mkldnn]
  - name: vision/swin/train/add
    op: add
    params: {input: [384, 96], inplace: true, alpha: -0.001}
    backend: [dense, mkldnn]
  - name: vision/swin/train/add
    op: add
    params: {input: [192, 384], inplace: true, alpha: -0.001}
    backend: [dense, mkldnn]
  - name: vision/swin/train/add
    op: add
    params: {input: [768, 192], inplace: true}
    backend: [dense, mkldnn]
  - name: vision/swin/train/add
    op: add
    params: {input: [384, 768], inplace: true, alpha: -0.001}
    backend: [dense, mkldnn]
  - name: vision/swin/train/add
    op: add
    params: {input: [1536, 384], inplace: true, alpha: -0.001}
    backend: [dense, mkldnn]
  - name: vision/swin/train/add
    op: add
    params: {input: [768, 768], inplace: true}
    backend: [dense, mkldnn]
  - name: vision/swin/train/add
    op: add
    params: {input: [1000, 768], inplace: true, alpha: -0.001}
    backend: [dense, mkldnn]
  - name: vision/swin/train/_safe_softmax
    op: custom
    call: torch.ops.aten._safe_softmax
    args: [{shape: 64x3x49x49}, -1]
    backend: [dense, channels_last]
  - name: vision/swin/train/_safe_softmax
    op: custom
    call: torch.ops.aten._safe_softmax
    args: [{shape: 16x6x49x49}, -1]
    backend: [dense, channels_last]
  - name: vision/swin/train/_safe_softmax
    op: custom
    call: torch.ops.aten._safe_softmax
    args: [{shape: 4x12x49x49}, -1]
    backend: [dense, channels_last]
  - name: vision/swin/train/_safe_softmax
    op: custom
    call: torch.ops.aten._safe_softmax
    args: [{shape: 1x24x49x49}, -1]
    backend: [dense, channels_last]
  - name: vision/swin/train/floor
    op: custom
    call: torch.floor
    args: [{shape: 1x1x1}]
  - name: vision/swin/train/div
    op: custom
    call: torch.div
    args: [{shape: 1x3136x96}, 0.990909090909091]
  - name: vision/swin/train/div
    op: custom
    call: torch.div
    args: [{shape: 1x784x192}, 0.9818181818181818]
  - name: vision/swin/train/div
    op: custom
    call: torch.div
    args: [{shape: 1x784x192}, 0.9727272727272728]
  - name: vision/swin/train/div
    op: custom
    call: torch.div
    args: [{shape: 1x196x384}, 0.9636363636363636]
  - name: vision/swin/train/div
    op: custom
    call: torch.div
    args: [{shape: 1x196x384}, 0.9545454545454546]
  - name: vision/swin/train/div
    op: custom
    call: torch.div
    args: [{shape: 1x196x384}, 0.9454545454545454]
  - name: vision/swin/train/div
    op: custom
    call: torch.div
    args: [{shape: 1x196x384}, 0.9363636363636364]
  - name: vision/swin/train/div
    op: custom
    call: torch.div
    args: [{shape: 1x196x384}, 0.9272727272727272]
  - name: vision/swin/train/div
    op: custom
    call: torch.div
    args: [{shape: 1x196x384}, 0.9181818181818182]
  - name: vision/swin/train/div
    op: custom
    call: torch.div
    args: [{shape: 1x49x768}, 0.9090909090909091]
  - name: vision/swin/train/div
    op: custom
    call: torch.div
    args: [{shape: 1x49x768}, 0.9]
  - name: vision/swin/train/div
    op: custom
    call: torch.div
    args: [{shape: 1x768x1x49, strides: [768, 1, 1, 0]}, 49]
  - name: vision/swin/train/mean
    op: mean
    params: {input: {shape: [1, 768, 1, 49], strides: [37632, 1, 37632, 768]}, dim: [-1, -2], keepdim: true}
  - name: vision/swin/train/log_softmax
    op: log_softmax
    params: {input: [1, 1000]}
  - name: vision/swin/train/nll_loss_forward
    op: custom
    call: torch.ops.aten.nll_loss_forward
    args: [{shape: 1x1000}, {shape: [1], dtype: int64, high: 1}, null, 1, -100]
  - name: vision/swin/train/nll_loss_backward
    op: custom
    call: torch.ops.aten.nll_loss_backward
    args: [{shape: []}, {shape: 1x1000}, {shape: [1], dtype: int64, high: 1}, null, 1, -100, {shape: []}]
  - name: vision/swin/train/_log_softmax_backward_data
    op: custom
    call: torch.ops.aten._log_softmax_backward_data
    args: [{shape: 1x1000}, {shape: 1x1000}, 1, torch.float32]
  - name: vision/swin/train/sum
    op: sum
    params: {input: [1, 1000], dim: [0], keepdim: true}
  - name: vision/swin/train/sum
    op: sum
    params: {input: [49, 768], dim: [0], keepdim: true}
  - name: vision/swin/train/sum
    op: sum
    params: {input: [49, 3072], dim: [0], keepdim: true}
  - name: vision/swin/train/sum
    op: sum
    params: {input: {shape: [49, 768], strides: [1, 49]}, dim: [0], keepdim: true}
  - name: vision/swin/train/sum
    op: sum
    params: {input: [196, 384], dim: [0], keepdim: true}
  - name: vision/swin/train/sum
    op: sum
    params: {input: [196, 1536], dim: [0], keepdim: true}
  - name: vision/swin/train/sum
    op: sum
    params: {input: [4, 12, 49, 49], dim: [0], keepdim: true}
    backend: [dense, channels_last]
  - name: vision/swin/train/sum
    op: sum
    params: {input: [784, 192], dim: [0], keepdim: true}
  - name: vision/swin/train/sum
    op: sum
    params: {input: [784, 768], dim: [0], keepdim: true}
  - name: vision/swin/train/sum
    op: sum
    params: {input: [16, 6, 49, 49], dim: [0], keepdim: true}
    backend: [dense, channels_last]
  - name: vision/swin/train/sum
    op: sum
    params: {input: [3136, 96], dim: [0], keepdim: true}
  - name: vision/swin/train/sum
    op: sum
    params: {input: [64, 3, 49, 49], dim: [0], keepdim: true}
    backend: [dense, channels_last]
  - name: vision/swin/train/copy_
    op: custom
    call: torch.Tensor.copy_
    args: [{shape: [768]}, {shape: [768]}]
  - name: vision/swin/train/native_layer_norm_backward
    op: custom
    call: torch.ops.aten.native_layer_norm_backward
    args: [{shape: 1x49x768, strides: [37632, 1, 49]}, {shape: 1x49x768}, [768], {shape: 1x49x1},
      {shape: 1x49x1}, {shape: [768]}, {shape: [768]}, [true, true, true]]
  - name: vision/swin/train/native_layer_norm_backward
    op: custom
    call: torch.ops.aten.native_layer_norm_backward
    args: [{shape: 1x49x768}, {shape: 1x49x768}, [768], {shape: 1x49x1}, {shape: 1x49x1}, {shape: [768]},
      {shape: [768]}, [true, true, true]]
  - name: vision/swin/train/native_layer_norm_backward
    op: custom
    call: torch.ops.aten.native_layer_norm_backward
    args: [{shape: 1x49x1536}, {shape: 1x49x1536}, [1536], {shape: 1x49x1}, {shape: 1x49x1}, {shape: [1536]},
      {shape: [1536]}, [true, true, true]]
  - name: vision/swin/train/native_layer_norm_backward
    op: custom
    call: torch.ops.aten.native_layer_norm_backward
    args: [{shape: 1x196x384}, {shape: 1x196x384}, [384], {shape: 1x196x1}, {shape: 1x196x1}, {shape: [384]},
      {shape: [384]}, [true, true, true]]
  - name: vision/swin/train/native_layer_norm_backward
    op: custom
    call: torch.ops.aten.native_layer_norm_backward
    args: [{shape: 1x196x768}, {shape: 1x196x768}, [768], {shape: 1x196x1}, {shape: 1x196x1}, {shape: [768]},
      {shape: [768]}, [true, true, true]]
  - name: vision/swin/train/native_layer_norm_backward
    op: custom
    call: torch.ops.aten.native_layer_norm_backward
    args: [{shape: 1x784x192}, {shape: 1x784x192}, [192], {shape: 1x784x1}, {shape: 1x784x1}, {shape: [192]},
      {shape: [192]}, [true, true, true]]
  - name: vision/swin/train/native_layer_norm_backward
    op: custom
    call: torch.ops.aten.native_layer_norm_backward
    args: [{shape: 1x784x384}, {shape: 1x784x384}, [384], {shape: 1x784x1}, {shape: 1x784x1}, {shape: [384]},
      {shape: [384]}, [true, true, true]]
  - name: vision/swin/train/native_layer_norm_backward
    op: custom
    call: torch.ops.aten.native_layer_norm_backward
    args: [{shape: 1x3136x96}, {shape: 1x3136x96}, [96], {shape: 1x3136x1}, {shape: 1x3136x1}, {shape: [96]},
      {shape: [96]}, [true, true, true]]
  - name: vision/swin/train/native_layer_norm_backward
    op: custom
    call: torch.ops.aten.native_layer_norm_backward
    args: [{shape: 1x3136x96}, {shape: 1x3136x96, strides: [301056, 1, 3136]}, [96], {shape: 1x3136x1},
      {shape: 1x3136x1}, {shape: [96]}, {shape: [96]}, [true, true, true]]
  - name: vision/swin/train/gelu_backward
    op: custom
    call: torch.ops.aten.gelu_backward
    args: [{shape: 1x49x3072}, {shape: 1x49x3072}]
  - name: vision/swin/train/gelu_backward
    op: custom
    call: torch.ops.aten.gelu_backward
    args: [{shape: 1x196x1536}, {shape: 1x196x1536}]
  - name: vision/swin/train/gelu_backward
    op: custom
    call: torch.ops.aten.gelu_backward
    args: [{shape: 1x784x768}, {shape: 1x784x768}]
  - name: vision/swin/train/gelu_backward
    op: custom
    call: torch.ops.aten.gelu_backward
    args: [{shape: 1x3136x384}, {shape: 1x3136x384}]
  - name: vision/swin/train/_softmax_backward_data
    op: custom
    call: torch.ops.aten._softmax_backward_data
    args: [{shape: 1x24x49x49}, {shape: 1x24x49x49}, -1, torch.float32]
    backend: [dense, channels_last]
  - name: vision/swin/train/_softmax_backward_data
    op: custom
    call: torch.ops.aten._softmax_backward_data
    args: [{shape: 4x12x49x49}, {shape: 4x12x49x49}, -1, torch.float32]
    backend: [dense, channels_last]
  - name: vision/swin/train/_softmax_backward_data
    op: custom
    call: torch.ops.aten._softmax_backward_data
    args: [{shape: 16x6x49x49}, {shape: 16x6x49x49}, -1, torch.float32]
    backend: [dense, channels_last]
  - name: vision/swin/train/_softmax_backward_data
    op: custom
    call: torch.ops.aten._softmax_backward_data
    args: [{shape: 64x3x49x49}, {shape: 64x3x49x49}, -1, torch.float32]
    backend: [dense, channels_last]
  - name: vision/swin/train/index_put
    op: custom
    call: torch.index_put
    args: [{shape: 169x24}, [{shape: [2401], dtype: int64, high: 169}], {shape: 2401x24, strides: [1, 2401]},
      true]
  - name: vision/swin/train/index_put
    op: custom
    call: torch.index_put
    args: [{shape: 169x12}, [{shape: [2401], dtype: int64, high: 169}], {shape: 2401x12, strides: [1, 2401]},
      true]
  - name: vision/swin/train/index_put
    op: custom
    call: torch.index_put
    args: [{shape: 169x6}, [{shape: [2401], dtype: int64, high: 169}], {shape: 2401x6, strides: [1, 2401]},
      true]
  - name: vision/swin/train/index_put
    op: custom
    call: torch.index_put
    args: [{shape: 169x3}, [{shape: [2401], dtype: int64, high: 169}], {shape: 2401x3, strides: [1, 2401]},
      true]
  - name: vision/swin/train/slice_backward
    op: custom
    call: torch.ops.aten.slice_backward
    args: [{shape: 1x7x7x384, strides: [75264, 10752, 1536, 1]}, [1, 7, 14, 384], 2, 1, 9223372036854775807,
      2]
  - name: vision/swin/train/slice_backward
    op: custom
    call: torch.ops.aten.slice_backward
    args: [{shape: 1x7x14x384}, [1, 14, 14, 384], 1, 1, 9223372036854775807, 2]
    backend: [dense, channels_last]
  - name: vision/swin/train/slice_backward
    op: custom
    call: torch.ops.aten.slice_backward
    args: [{shape: 1x7x14x384}, [1, 14, 14, 384], 1, 0, 9223372036854775807, 2]
    backend: [dense, channels_last]
  - name: vision/swin/train/slice_backward
    op: custom
    call: torch.ops.aten.slice_backward
    args: [{shape: 1x7x7x384, strides: [75264, 10752, 1536, 1]}, [1, 7, 14, 384], 2, 0, 9223372036854775807,
      2]
  - name: vision/swin/train/slice_backward
    op: custom
    call: torch.ops.aten.slice_backward
    args: [{shape: 1x14x14x192, strides: [150528, 10752, 768, 1]}, [1, 14, 28, 192], 2, 1,
      9223372036854775807, 2]
  - name: vision/swin/train/slice_backward
    op: custom
    call: torch.ops.aten.slice_backward
    args: [{shape: 1x14x28x192}, [1, 28, 28, 192], 1, 1, 9223372036854775807, 2]
    backend: [dense, channels_last]
  - name: vision/swin/train/slice_backward
    op: custom
    call: torch.ops.aten.slice_backward
    args: [{shape: 1x14x28x192}, [1, 28, 28, 192], 1, 0, 9223372036854775807, 2]
    backend: [dense, channels_last]
  - name: vision/swin/train/slice_backward
    op: custom
    call: torch.ops.aten.slice_backward
    args: [{shape: 1x14x14x192, strides: [150528, 10752, 768, 1]}, [1, 14, 28, 192], 2, 0,
      9223372036854775807, 2]
  - name: vision/swin/train/slice_backward
    op: custom
    call: torch.ops.aten.slice_backward
    args: [{shape: 1x28x28x96, strides: [301056, 10752, 384, 1]}, [1, 28, 56, 96], 2, 1, 9223372036854775807,
      2]
  - name: vision/swin/train/slice_backward
    op: custom
    call: torch.ops.aten.slice_backward
    args: [{shape: 1x28x56x96}, [1, 56, 56, 96], 1, 1, 9223372036854775807, 2]
    backend: [dense, channels_last]
  - name: vision/swin/train/slice_backward
    op: custom
    call: torch.ops.aten.slice_backward
    args: [{shape: 1x28x56x96}, [1, 56, 56, 96], 1, 0, 9223372036854775807, 2]
    backend: [dense, channels_last]
  - name: vision/swin/train/slice_backward
    op: custom
    call: torch.ops.aten.slice_backward
    args: [{shape: 1x28x28x96, strides: [301056, 10752, 384, 1]}, [1, 28, 56, 96], 2, 0, 9223372036854775807,
      2]
  - name: vision/swin/train/roll
    op: custom
    call: torch.roll
    args: [{shape: 1x14x14x384}, [-3, -3], [2, 1]]
    backend: [dense, channels_last]
  - name: vision/swin/train/roll
    op: custom
    call: torch.roll
    args: [{shape: 1x14x14x384}, [3, 3], [2, 1]]
    backend: [dense, channels_last]
  - name: vision/swin/train/roll
    op: custom
    call: torch.roll
    args: [{shape: 1x28x28x192}, [-3, -3], [2, 1]]
    backend: [dense, channels_last]
  - name: vision/swin/train/roll
    op: custom
    call: torch.roll
    args: [{shape: 1x28x28x192}, [3, 3], [2, 1]]
    backend: [dense, channels_last]
  - name: vision/swin/train/roll
    op: custom
    call: torch.roll
    args: [{shape: 1x56x56x96}, [-3, -3], [2, 1]]
    backend: [dense, channels_last]
  - name: vision/swin/train/roll
    op: custom
    call: torch.roll
    args: [{shape: 1x56x56x96}, [3, 3], [2, 1]]
    backend: [dense, channels_last]
  - name: vision/swin/train/convolution_backward
    op: custom
    call: torch.ops.aten.convolution_backward
    args: [{shape: 1x96x56x56, strides: [96, 1, 5376, 96]}, {shape: 1x3x224x224}, {shape: 96x3x4x4}, [96],
      [4, 4], [0, 0], [1, 1], false, [0, 0], 1, [false, true, true]]
  - name: vision/swin/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 96x3x4x4}, 0.9]
    backend: [dense, channels_last]
  - name: vision/swin/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 96x96}, 0.9]
  - name: vision/swin/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 384x96}, 0.9]
  - name: vision/swin/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 192x384}, 0.9]
  - name: vision/swin/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: [192]}, 0.9]
  - name: vision/swin/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 768x192}, 0.9]
  - name: vision/swin/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 384x768}, 0.9]
  - name: vision/swin/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 169x12}, 0.9]
  - name: vision/swin/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: [1536]}, 0.9]
  - name: vision/swin/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 768x768}, 0.9]
  - name: vision/swin/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 3072x768}, 0.9]
  - name: vision/swin/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 1000x768}, 0.9]

  # google/vit-base-patch16-224, forward, on 1,3,224,224
  - name: vision/vit/forward/conv2d
    op: conv2d
    params: {input: [1, 3, 224, 224], out_channels: 768, kernel_size: 16, stride: 16}
    backend: [dense, channels_last, mkldnn]
  - name: vision/vit/forward/cat
    op: custom
    call: torch.cat
    args: [[{shape: 1x1x768}, {shape: 1x196x768, strides: [150528, 1, 196]}], 1]
  - name: vision/vit/forward/add
    op: add
    params: {input: [1, 197, 768]}
    backend: [dense, mkldnn]
  - name: vision/vit/forward/layer_norm
    op: layer_norm
    params: {input: [1, 197, 768], eps: 1e-12}
  - name: vision/vit/forward/linear
    op: linear
    params: {input: [1, 197, 768], out_features: 768}
    backend: [dense, mkldnn]
  - name: vision/vit/forward/linear
    op: linear
    params: {input: [1, 197, 768], out_features: 3072}
    backend: [dense, mkldnn]
  - name: vision/vit/forward/linear
    op: linear
    params: {input: [1, 197, 3072], out_features: 768}
    backend: [dense, mkldnn]
  - name: vision/vit/forward/attention
    op: attention
    params: {input: {shape: [1, 12, 197, 64], strides: [151296, 64, 768, 1]}}
  - name: vision/vit/forward/gelu
    op: gelu
    params: {input: [1, 197, 3072]}
    backend: [dense, mkldnn]

  # facebook/dinov2-small, forward, on 1,3,224,224
  - name: vision/dinov2/forward/conv2d
    op: conv2d
    params: {input: [1, 3, 224, 224], out_channels: 384, kernel_size: 14, stride: 14}
    backend: [dense, channels_last, mkldnn]
  - name: vision/dinov2/forward/cat
    op: custom
    call: torch.cat
    args: [[{shape: 1x1x384}, {shape: 1x256x384, strides: [98304, 1, 256]}], 1]
  - name: vision/dinov2/forward/cat
    op: custom
    call: torch.cat
    args: [[{shape: 1x1x384}, {shape: 1x256x384}], 1]
  - name: vision/dinov2/forward/upsample_bicubic2d
    op: custom
    call: torch.ops.aten.upsample_bicubic2d
    args: [{shape: 1x384x37x37, strides: [525696, 1, 14208, 384]}, [16, 16], false, null]
  - name: vision/dinov2/forward/add
    op: add
    params: {input: [1, 257, 384]}
    backend: [dense, mkldnn]
  - name: vision/dinov2/forward/layer_norm
    op: layer_norm
    params: {input: [1, 257, 384], eps: 1e-06}
  - name: vision/dinov2/forward/linear
    op: linear
    params: {input: [1, 257, 384], out_features: 384}
    backend: [dense, mkldnn]
  - name: vision/dinov2/forward/linear
    op: linear
    params: {input: [1, 257, 384], out_features: 1536}
    backend: [dense, mkldnn]
  - name: vision/dinov2/forward/linear
    op: linear
    params: {input: [1, 257, 1536], out_features: 384}
    backend: [dense, mkldnn]
  - name: vision/dinov2/forward/attention
    op: attention
    params: {input: {shape: [1, 6, 257, 64], strides: [98688, 64, 384, 1]}}
  - name: vision/dinov2/forward/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x257x384}, {shape: [384]}]
  - name: vision/dinov2/forward/gelu
    op: gelu
    params: {input: [1, 257, 1536]}
    backend: [dense, mkldnn]

  # facebook/dinov2-small, train, on 2,3,112,112
  - name: vision/dinov2/train/conv2d
    op: conv2d
    params: {input: [2, 3, 112, 112], out_channels: 384, kernel_size: 14, stride: 14}
    backend: [dense, channels_last, mkldnn]
  - name: vision/dinov2/train/cat
    op: custom
    call: torch.cat
    args: [[{shape: 2x1x384, strides: [0, 384, 1]}, {shape: 2x64x384, strides: [24576, 1, 64]}], 1]
  - name: vision/dinov2/train/cat
    op: custom
    call: torch.cat
    args: [[{shape: 1x1x384}, {shape: 1x64x384}], 1]
  - name: vision/dinov2/train/upsample_bicubic2d
    op: custom
    call: torch.ops.aten.upsample_bicubic2d
    args: [{shape: 1x384x37x37, strides: [525696, 1, 14208, 384]}, [8, 8], false]
  - name: vision/dinov2/train/add
    op: custom
    call: torch.add
    args: [{shape: 2x65x384}, {shape: 1x65x384}]
  - name: vision/dinov2/train/add
    op: add
    params: {input: [2, 65, 384]}
    backend: [dense, mkldnn]
  - name: vision/dinov2/train/add
    op: add
    params: {input: [1, 1370, 384]}
    backend: [dense, mkldnn]
  - name: vision/dinov2/train/add
    op: add
    params: {input: [1, 1, 384], inplace: true}
    backend: [dense, mkldnn]
  - name: vision/dinov2/train/add
    op: add
    params: {input: [1, 1, 384], inplace: true, alpha: -0.001}
    backend: [dense, mkldnn]
  - name: vision/dinov2/train/add
    op: add
    params: {input: [1, 1370, 384], inplace: true}
    backend: [dense, mkldnn]
  - name: vision/dinov2/train/add
    op: add
    params: {input: [1, 1370, 384], inplace: true, alpha: -0.001}
    backend: [dense, mkldnn]
  - name: vision/dinov2/train/add
    op: add
    params: {input: [384, 3, 14, 14], inplace: true}
    backend: [dense, channels_last, mkldnn]
  - name: vision/dinov2/train/add
    op: add
    params: {input: [384, 3, 14, 14], inplace: true, alpha: -0.001}
    backend: [dense, channels_last, mkldnn]
  - name: vision/dinov2/train/layer_norm
    op: layer_norm
    params: {input: [2, 65, 384], eps: 1e-06}
  - name: vision/dinov2/train/linear
    op: linear
    params: {input: [130, 384], out_features: 384}
    backend: [dense, mkldnn]
  - name: vision/dinov2/train/linear
    op: linear
    params: {input: [130, 384], out_features: 1536}
    backend: [dense, mkldnn]
  - name: vision/dinov2/train/linear
    op: linear
    params: {input: [130, 1536], out_features: 384}
    backend: [dense, mkldnn]
  - name: vision/dinov2/train/attention
    op: attention
    params: {input: {shape: [2, 6, 65, 64], strides: [24960, 64, 384, 1]}}
  - name: vision/dinov2/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 2x65x384}, {shape: [384]}]
  - name: vision/dinov2/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 2x65x384}, {shape: 2x65x384}]
  - name: vision/dinov2/train/gelu
    op: gelu
    params: {input: [2, 65, 1536]}
    backend: [dense, mkldnn]
  - name: vision/dinov2/train/log_softmax
    op: log_softmax
    params: {input: [130, 384]}
  - name: vision/dinov2/train/nll_loss_forward
    op: custom
    call: torch.ops.aten.nll_loss_forward
    args: [{shape: 130x384}, {shape: [130], dtype: int64, high: 130}, null, 1, -100]
  - name: vision/dinov2/train/nll_loss_backward
    op: custom
    call: torch.ops.aten.nll_loss_backward
    args: [{shape: []}, {shape: 130x384}, {shape: [130], dtype: int64, high: 130}, null, 1, -100, {shape: []}]
  - name: vision/dinov2/train/_log_softmax_backward_data
    op: custom
    call: torch.ops.aten._log_softmax_backward_data
    args: [{shape: 130x384}, {shape: 130x384}, 1, torch.float32]
  - name: vision/dinov2/train/native_layer_norm_backward
    op: custom
    call: torch.ops.aten.native_layer_norm_backward
    args: [{shape: 2x65x384}, {shape: 2x65x384}, [384], {shape: 2x65x1}, {shape: 2x65x1}, {shape: [384]},
      {shape: [384]}, [true, true, true]]
  - name: vision/dinov2/train/sum
    op: sum
    params: {input: [2, 65, 384], dim: [0, 1], keepdim: true}
  - name: vision/dinov2/train/sum
    op: sum
    params: {input: [130, 384], dim: [0], keepdim: true}
  - name: vision/dinov2/train/sum
    op: sum
    params: {input: [130, 1536], dim: [0], keepdim: true}
  - name: vision/dinov2/train/sum
    op: sum
    params: {input: [2, 65, 384], dim: [0], keepdim: true}
  - name: vision/dinov2/train/sum
    op: sum
    params: {input: {shape: [2, 1, 384], strides: [24960, 384, 1]}, dim: [0], keepdim: true}
  - name: vision/dinov2/train/matmul
    op: matmul
    params: {input: [130, 384], other: [384, 1536]}
  - name: vision/dinov2/train/matmul
    op: matmul
    params: {input: {shape: [384, 130], strides: [1, 384]}, other: [130, 1536]}
  - name: vision/dinov2/train/matmul
    op: matmul
    params: {input: [130, 1536], other: [1536, 384]}
  - name: vision/dinov2/train/matmul
    op: matmul
    params: {input: {shape: [1536, 130], strides: [1, 1536]}, other: [130, 384]}
  - name: vision/dinov2/train/matmul
    op: matmul
    params: {input: [130, 384], other: [384, 384]}
  - name: vision/dinov2/train/matmul
    op: matmul
    params: {input: {shape: [384, 130], strides: [1, 384]}, other: [130, 384]}
  - name: vision/dinov2/train/gelu_backward
    op: custom
    call: torch.ops.aten.gelu_backward
    args: [{shape: 2x65x1536}, {shape: 2x65x1536}]
  - name: vision/dinov2/train/_scaled_dot_product_flash_attention_for_cpu_backward
    op: custom
    call: torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward
    args: [{shape: 2x6x65x64, strides: [24960, 64, 384, 1]}, {shape: 2x6x65x64, strides: [24960, 64, 384, 1]},
      {shape: 2x6x65x64, strides: [24960, 64, 384, 1]}, {shape: 2x6x65x64, strides: [24960, 64, 384, 1]},
      {shape: 2x6x65x64, strides: [24960, 64, 384, 1]}, {shape: 2x6x65, strides: [390, 1, 6]}, 0.0, false]
    kwargs: {attn_mask: null, scale: 0.125}
  - name: vision/dinov2/train/upsample_bicubic2d_backward
    op: custom
    call: torch.ops.aten.upsample_bicubic2d_backward
    args: [{shape: 1x384x8x8, strides: [24576, 1, 3072, 384]}, [8, 8], [1, 384, 37, 37], false]
  - name: vision/dinov2/train/slice_backward
    op: custom
    call: torch.ops.aten.slice_backward
    args: [{shape: 1x1369x384, strides: [1369, 1, 1369]}, [1, 1370, 384], 1, 1, 9223372036854775807, 1]
  - name: vision/dinov2/train/slice_backward
    op: custom
    call: torch.ops.aten.slice_backward
    args: [{shape: 1x1x384}, [1, 1370, 384], 1, 0, 1, 1]
  - name: vision/dinov2/train/convolution_backward
    op: custom
    call: torch.ops.aten.convolution_backward
    args: [{shape: 2x384x8x8, strides: [24960, 1, 3072, 384]}, {shape: 2x3x112x112}, {shape: 384x3x14x14},
      [384], [14, 14], [0, 0], [1, 1], false, [0, 0], 1, [false, true, true]]
  - name: vision/dinov2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 1x1x384}, 0.9]
  - name: vision/dinov2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 1x1370x384}, 0.9]
  - name: vision/dinov2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 384x3x14x14}, 0.9]
    backend: [dense, channels_last]

  # sentence-transformers/all-MiniLM-L6-v2, forward, on 2,64 and attention_mask=2,64
  - name: text/minilm/forward/embedding
    op: embedding
    params: {input: [2, 64], num_embeddings: 2, embedding_dim: 384}
  - name: text/minilm/forward/embedding
    op: embedding
    params: {input: [1, 64], num_embeddings: 512, embedding_dim: 384}
  - name: text/minilm/forward/add
    op: add
    params: {input: [2, 64, 384]}
    backend: [dense, mkldnn]
  - name: text/minilm/forward/add
    op: custom
    call: torch.add
    args: [{shape: 2x64x384}, {shape: 1x64x384}]
  - name: text/minilm/forward/layer_norm
    op: layer_norm
    params: {input: [2, 64, 384], eps: 1e-12}
  - name: text/minilm/forward/linear
    op: linear
    params: {input: [2, 64, 384], out_features: 384}
    backend: [dense, mkldnn]
  - name: text/minilm/forward/linear
    op: linear
    params: {input: [2, 64, 384], out_features: 1536}
    backend: [dense, mkldnn]
  - name: text/minilm/forward/linear
    op: linear
    params: {input: [2, 64, 1536], out_features: 384}
    backend: [dense, mkldnn]
  - name: text/minilm/forward/linear
    op: linear
    params: {input: {shape: [2, 384], strides: [24576, 1]}, out_features: 384}
  - name: text/minilm/forward/attention
    op: attention
    params: {input: {shape: [2, 12, 64, 32], strides: [24576, 32, 384, 1]}}
  - name: text/minilm/forward/gelu
    op: gelu
    params: {input: [2, 64, 1536]}
    backend: [dense, mkldnn]
  - name: text/minilm/forward/tanh
    op: custom
    call: torch.tanh
    args: [{shape: 2x384}]
    backend: [dense, mkldnn]

  # sentence-transformers/all-MiniLM-L6-v2, train, on 1,128
  - name: text/minilm/train/embedding
    op: embedding
    params: {input: [1, 128], num_embeddings: 2, embedding_dim: 384}
  - name: text/minilm/train/embedding
    op: embedding
    params: {input: [1, 128], num_embeddings: 512, embedding_dim: 384}
  - name: text/minilm/train/add
    op: add
    params: {input: [1, 128, 384]}
    backend: [dense, mkldnn]
  - name: text/minilm/train/layer_norm
    op: layer_norm
    params: {input: [1, 128, 384], eps: 1e-12}
  - name: text/minilm/train/bernoulli_
    op: custom
    call: torch.Tensor.bernoulli_
    args: [{shape: 1x128x384}, 0.9]
  - name: text/minilm/train/bernoulli_
    op: custom
    call: torch.Tensor.bernoulli_
    args: [{shape: 1x12x128x128}, 0.9]
  - name: text/minilm/train/div_
    op: custom
    call: torch.Tensor.div_
    args: [{shape: 1x128x384}, 0.9]
  - name: text/minilm/train/div_
    op: custom
    call: torch.Tensor.div_
    args: [{shape: 1x12x128x128}, 0.9]
  - name: text/minilm/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x128x384}, {shape: 1x128x384}]
  - name: text/minilm/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x12x128x32, strides: [49152, 32, 384, 1]}, 0.4204482076268573]
  - name: text/minilm/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x12x32x128, strides: [49152, 32, 1, 384]}, 0.4204482076268573]
  - name: text/minilm/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x12x128x128}, {shape: 1x12x128x128}]
  - name: text/minilm/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x12x32x128}, 0.4204482076268573]
  - name: text/minilm/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x12x128x32}, 0.4204482076268573]
  - name: text/minilm/train/linear
    op: linear
    params: {input: [128, 384], out_features: 384}
    backend: [dense, mkldnn]
  - name: text/minilm/train/linear
    op: linear
    params: {input: [128, 384], out_features: 1536}
    backend: [dense, mkldnn]
  - name: text/minilm/train/linear
    op: linear
    params: {input: [128, 1536], out_features: 384}
    backend: [dense, mkldnn]
  - name: text/minilm/train/linear
    op: linear
    params: {input: [1, 384], out_features: 384}
    backend: [dense, mkldnn]
  - name: text/minilm/train/matmul
    op: matmul
    params: {input: {shape: [12, 128, 32], strides: [32, 384, 1]}, other: {shape: [12, 32, 128], strides: [32, 1, 384]}}
  - name: text/minilm/train/matmul
    op: matmul
    params: {input: [12, 128, 128], other: {shape: [12, 128, 32], strides: [32, 384, 1]}}
  - name: text/minilm/train/matmul
    op: matmul
    params: {input: [128, 384], other: [384, 1536]}
  - name: text/minilm/train/matmul
    op: matmul
    params: {input: {shape: [384, 128], strides: [1, 384]}, other: [128, 1536]}
  - name: text/minilm/train/matmul
    op: matmul
    params: {input: [128, 1536], other: [1536, 384]}
  - name: text/minilm/train/matmul
    op: matmul
    params: {input: {shape: [1536, 128], strides: [1, 1536]}, other: [128, 384]}
  - name: text/minilm/train/matmul
    op: matmul
    params: {input: [128, 384], other: [384, 384]}
  - name: text/minilm/train/matmul
    op: matmul
    params: {input: {shape: [384, 128], strides: [1, 384]}, other: [128, 384]}
  - name: text/minilm/train/matmul
    op: matmul
    params: {input: {shape: [12, 128, 128], strides: [16384, 1, 128]}, other: {shape: [12, 128, 32], strides: [32, 384, 1]}}
  - name: text/minilm/train/matmul
    op: matmul
    params: {input: {shape: [12, 32, 128], strides: [32, 1, 384]}, other: [12, 128, 128]}
  - name: text/minilm/train/matmul
    op: matmul
    params: {input: {shape: [128, 384], strides: [1, 128]}, other: [384, 384]}
  - name: text/minilm/train/matmul
    op: matmul
    params: {input: [384, 128], other: [128, 384]}
  - name: text/minilm/train/_safe_softmax
    op: custom
    call: torch.ops.aten._safe_softmax
    args: [{shape: 1x12x128x128}, -1]
  - name: text/minilm/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 1x128x12x32, strides: [49152, 32, 4096, 1]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: text/minilm/train/gelu
    op: gelu
    params: {input: [1, 128, 1536]}
    backend: [dense, mkldnn]
  - name: text/minilm/train/tanh
    op: custom
    call: torch.tanh
    args: [{shape: 1x384}]
    backend: [dense, mkldnn]
  - name: text/minilm/train/log_softmax
    op: log_softmax
    params: {input: [128, 384]}
  - name: text/minilm/train/nll_loss_forward
    op: custom
    call: torch.ops.aten.nll_loss_forward
    args: [{shape: 128x384}, {shape: [128], dtype: int64, high: 128}, null, 1, -100]
  - name: text/minilm/train/nll_loss_backward
    op: custom
    call: torch.ops.aten.nll_loss_backward
    args: [{shape: []}, {shape: 128x384}, {shape: [128], dtype: int64, high: 128}, null, 1, -100, {shape: []}]
  - name: text/minilm/train/_log_softmax_backward_data
    op: custom
    call: torch.ops.aten._log_softmax_backward_data
    args: [{shape: 128x384}, {shape: 128x384}, 1, torch.float32]
  - name: text/minilm/train/native_layer_norm_backward
    op: custom
    call: torch.ops.aten.native_layer_norm_backward
    args: [{shape: 1x128x384}, {shape: 1x128x384}, [384], {shape: 1x128x1}, {shape: 1x128x1}, {shape: [384]},
      {shape: [384]}, [true, true, true]]
  - name: text/minilm/train/sum
    op: sum
    params: {input: [128, 384], dim: [0], keepdim: true}
  - name: text/minilm/train/sum
    op: sum
    params: {input: [128, 1536], dim: [0], keepdim: true}
  - name: text/minilm/train/sum
    op: sum
    params: {input: {shape: [128, 384], strides: [1, 128]}, dim: [0], keepdim: true}
  - name: text/minilm/train/gelu_backward
    op: custom
    call: torch.ops.aten.gelu_backward
    args: [{shape: 1x128x1536}, {shape: 1x128x1536}]
  - name: text/minilm/train/_softmax_backward_data
    op: custom
    call: torch.ops.aten._softmax_backward_data
    args: [{shape: 1x12x128x128}, {shape: 1x12x128x128}, -1, torch.float32]
  - name: text/minilm/train/embedding_dense_backward
    op: custom
    call: torch.ops.aten.embedding_dense_backward
    args: [{shape: 1x128x384}, {shape: 1x128, dtype: int64, high: 128}, 512, -1, false]
  - name: text/minilm/train/embedding_dense_backward
    op: custom
    call: torch.ops.aten.embedding_dense_backward
    args: [{shape: 1x128x384}, {shape: 1x128, dtype: int64, high: 1}, 2, -1, false]
  - name: text/minilm/train/embedding_dense_backward
    op: custom
    call: torch.ops.aten.embedding_dense_backward
    args: [{shape: 1x128x384}, {shape: 1x128, dtype: int64, high: 29998}, 30522, 0, false]
  - name: text/minilm/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: []}, 1]
  - name: text/minilm/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 512x384}, 1e-08]
  - name: text/minilm/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 2x384}, 1e-08]
  - name: text/minilm/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: [384]}, 1e-08]
  - name: text/minilm/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 384x384}, 1e-08]
  - name: text/minilm/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 1536x384}, 1e-08]
  - name: text/minilm/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: [1536]}, 1e-08]
  - name: text/minilm/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 384x1536}, 1e-08]
  - name: text/minilm/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 512x384}, 0.99999]
  - name: text/minilm/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 512x384}, 0.999]
  - name: text/minilm/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 2x384}, 0.99999]
  - name: text/minilm/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 2x384}, 0.999]
  - name: text/minilm/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: [384]}, 0.99999]
  - name: text/minilm/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: [384]}, 0.999]
  - name: text/minilm/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 384x384}, 0.999]
  - name: text/minilm/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 1536x384}, 0.99999]
  - name: text/minilm/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 1536x384}, 0.999]
  - name: text/minilm/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: [1536]}, 0.99999]
  - name: text/minilm/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: [1536]}, 0.999]
  - name: text/minilm/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 384x1536}, 0.999]
  - name: text/minilm/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 512x384}, {shape: 512x384}, 0.09999999999999998]
  - name: text/minilm/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 2x384}, {shape: 2x384}, 0.09999999999999998]
  - name: text/minilm/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: [384]}, {shape: [384]}, 0.09999999999999998]
  - name: text/minilm/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 384x384}, {shape: 384x384}, 0.09999999999999998]
  - name: text/minilm/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 1536x384}, {shape: 1536x384}, 0.09999999999999998]
  - name: text/minilm/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: [1536]}, {shape: [1536]}, 0.09999999999999998]
  - name: text/minilm/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 384x1536}, {shape: 384x1536}, 0.09999999999999998]
  - name: text/minilm/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: 512x384}, {shape: 512x384}, {shape: 512x384}]
    kwargs: {value: 0.0010000000000000009}
  - name: text/minilm/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: 2x384}, {shape: 2x384}, {shape: 2x384}]
    kwargs: {value: 0.0010000000000000009}
  - name: text/minilm/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: [384]}, {shape: [384]}, {shape: [384]}]
    kwargs: {value: 0.0010000000000000009}
  - name: text/minilm/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: 384x384}, {shape: 384x384}, {shape: 384x384}]
    kwargs: {value: 0.0010000000000000009}
  - name: text/minilm/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: 1536x384}, {shape: 1536x384}, {shape: 1536x384}]
    kwargs: {value: 0.0010000000000000009}
  - name: text/minilm/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: [1536]}, {shape: [1536]}, {shape: [1536]}]
    kwargs: {value: 0.0010000000000000009}
  - name: text/minilm/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: 384x1536}, {shape: 384x1536}, {shape: 384x1536}]
    kwargs: {value: 0.0010000000000000009}
  - name: text/minilm/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 512x384}]
  - name: text/minilm/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 2x384}]
  - name: text/minilm/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: [384]}]
  - name: text/minilm/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 384x384}]
  - name: text/minilm/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 1536x384}]
  - name: text/minilm/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: [1536]}]
  - name: text/minilm/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 384x1536}]
  - name: text/minilm/train/div
    op: custom
    call: torch.div
    args: [{shape: 512x384}, 0.04471017781221601]
  - name: text/minilm/train/div
    op: custom
    call: torch.div
    args: [{shape: 2x384}, 0.04471017781221601]
  - name: text/minilm/train/div
    op: custom
    call: torch.div
    args: [{shape: [384]}, 0.04471017781221601]
  - name: text/minilm/train/div
    op: custom
    call: torch.div
    args: [{shape: 384x384}, 0.04471017781221601]
  - name: text/minilm/train/div
    op: custom
    call: torch.div
    args: [{shape: 1536x384}, 0.04471017781221601]
  - name: text/minilm/train/div
    op: custom
    call: torch.div
    args: [{shape: [1536]}, 0.04471017781221601]
  - name: text/minilm/train/div
    op: custom
    call: torch.div
    args: [{shape: 384x1536}, 0.04471017781221601]
  - name: text/minilm/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: 512x384}, {shape: 512x384}, {shape: 512x384}]
    kwargs: {value: -0.005263157894736844}
  - name: text/minilm/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: 2x384}, {shape: 2x384}, {shape: 2x384}]
    kwargs: {value: -0.005263157894736844}
  - name: text/minilm/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: [384]}, {shape: [384]}, {shape: [384]}]
    kwargs: {value: -0.005263157894736844}
  - name: text/minilm/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: 384x384}, {shape: 384x384}, {shape: 384x384}]
    kwargs: {value: -0.005263157894736844}
  - name: text/minilm/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: 1536x384}, {shape: 1536x384}, {shape: 1536x384}]
    kwargs: {value: -0.005263157894736844}
  - name: text/minilm/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: [1536]}, {shape: [1536]}, {shape: [1536]}]
    kwargs: {value: -0.005263157894736844}
  - name: text/minilm/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: 384x1536}, {shape: 384x1536}, {shape: 384x1536}]
    kwargs: {value: -0.005263157894736844}

  # distilbert/distilbert-base-uncased-finetuned-sst-2-english, forward, on 2,64 and attention_mask=2,64
  - name: text/distilbert/forward/embedding
    op: embedding
    params: {input: [1, 64], num_embeddings: 512, embedding_dim: 768}
  - name: text/distilbert/forward/add
    op: custom
    call: torch.add
    args: [{shape: 2x64x768}, {shape: 1x64x768}]
  - name: text/distilbert/forward/add
    op: add
    params: {input: [2, 64, 768]}
    backend: [dense, mkldnn]
  - name: text/distilbert/forward/layer_norm
    op: layer_norm
    params: {input: [2, 64, 768], eps: 1e-12}
  - name: text/distilbert/forward/linear
    op: linear
    params: {input: [2, 64, 768], out_features: 768}
    backend: [dense, mkldnn]
  - name: text/distilbert/forward/linear
    op: linear
    params: {input: [2, 64, 768], out_features: 3072}
    backend: [dense, mkldnn]
  - name: text/distilbert/forward/linear
    op: linear
    params: {input: [2, 64, 3072], out_features: 768}
    backend: [dense, mkldnn]
  - name: text/distilbert/forward/linear
    op: linear
    params: {input: {shape: [2, 768], strides: [49152, 1]}, out_features: 768}
  - name: text/distilbert/forward/linear
    op: linear
    params: {input: [2, 768], out_features: 2}
    backend: [dense, mkldnn]
  - name: text/distilbert/forward/attention
    op: attention
    params: {input: {shape: [2, 12, 64, 64], strides: [49152, 64, 768, 1]}}
  - name: text/distilbert/forward/gelu
    op: gelu
    params: {input: [2, 64, 3072]}
    backend: [dense, mkldnn]
  - name: text/distilbert/forward/relu
    op: relu
    params: {input: [2, 768]}
    backend: [dense, mkldnn]

  # distilbert/distilbert-base-uncased-finetuned-sst-2-english, train, on 2,64 and attention_mask=2,64 and
  # labels=2
  - name: text/distilbert/train/bernoulli_
    op: custom
    call: torch.Tensor.bernoulli_
    args: [{shape: 2x64x768}, 0.9]
  - name: text/distilbert/train/bernoulli_
    op: custom
    call: torch.Tensor.bernoulli_
    args: [{shape: 2x12x64x64}, 0.9]
  - name: text/distilbert/train/bernoulli_
    op: custom
    call: torch.Tensor.bernoulli_
    args: [{shape: 2x768}, 0.8]
  - name: text/distilbert/train/div_
    op: custom
    call: torch.Tensor.div_
    args: [{shape: 2x64x768}, 0.9]
  - name: text/distilbert/train/div_
    op: custom
    call: torch.Tensor.div_
    args: [{shape: 2x12x64x64}, 0.9]
  - name: text/distilbert/train/div_
    op: custom
    call: torch.Tensor.div_
    args: [{shape: 2x768}, 0.8]
  - name: text/distilbert/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 2x64x768}, {shape: 2x64x768}]
  - name: text/distilbert/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 2x12x64x64, strides: [49152, 64, 768, 1]}, 0.3535533905932738]
  - name: text/distilbert/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 2x12x64x64, strides: [49152, 64, 1, 768]}, 0.3535533905932738]
  - name: text/distilbert/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 2x12x64x64}, {shape: 2x12x64x64}]
  - name: text/distilbert/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 2x768}, {shape: 2x768}]
  - name: text/distilbert/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 2x12x64x64}, 0.3535533905932738]
  - name: text/distilbert/train/linear
    op: linear
    params: {input: [128, 768], out_features: 768}
    backend: [dense, mkldnn]
  - name: text/distilbert/train/linear
    op: linear
    params: {input: [128, 768], out_features: 3072}
    backend: [dense, mkldnn]
  - name: text/distilbert/train/linear
    op: linear
    params: {input: [128, 3072], out_features: 768}
    backend: [dense, mkldnn]
  - name: text/distilbert/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 2x12x64x64, strides: [49152, 64, 768, 1]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: text/distilbert/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 2x12x64x64, strides: [49152, 64, 1, 768]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: text/distilbert/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 2x64x12x64, strides: [49152, 64, 4096, 1]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: text/distilbert/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 2x64x768, strides: [49152, 1, 64]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: text/distilbert/train/matmul
    op: matmul
    params: {input: [24, 64, 64], other: [24, 64, 64]}
  - name: text/distilbert/train/matmul
    op: matmul
    params: {input: [2, 2], other: [2, 768]}
  - name: text/distilbert/train/matmul
    op: matmul
    params: {input: {shape: [2, 2], strides: [1, 2]}, other: [2, 768]}
  - name: text/distilbert/train/matmul
    op: matmul
    params: {input: [2, 768], other: [768, 768]}
  - name: text/distilbert/train/matmul
    op: matmul
    params: {input: {shape: [768, 2], strides: [1, 768]}, other: {shape: [2, 768], strides: [49152, 1]}}
  - name: text/distilbert/train/matmul
    op: matmul
    params: {input: [128, 768], other: [768, 3072]}
  - name: text/distilbert/train/matmul
    op: matmul
    params: {input: {shape: [768, 128], strides: [1, 768]}, other: [128, 3072]}
  - name: text/distilbert/train/matmul
    op: matmul
    params: {input: [128, 3072], other: [3072, 768]}
  - name: text/distilbert/train/matmul
    op: matmul
    params: {input: {shape: [3072, 128], strides: [1, 3072]}, other: [128, 768]}
  - name: text/distilbert/train/matmul
    op: matmul
    params: {input: [128, 768], other: [768, 768]}
  - name: text/distilbert/train/matmul
    op: matmul
    params: {input: {shape: [768, 128], strides: [1, 768]}, other: [128, 768]}
  - name: text/distilbert/train/matmul
    op: matmul
    params: {input: [24, 64, 64], other: {shape: [24, 64, 64], strides: [4096, 1, 64]}}
  - name: text/distilbert/train/_safe_softmax
    op: custom
    call: torch.ops.aten._safe_softmax
    args: [{shape: 2x12x64x64}, -1]
  - name: text/distilbert/train/log_softmax
    op: log_softmax
    params: {input: [2, 2]}
  - name: text/distilbert/train/nll_loss_forward
    op: custom
    call: torch.ops.aten.nll_loss_forward
    args: [{shape: 2x2}, {shape: [2], dtype: int64, high: 2}, null, 1, -100]
  - name: text/distilbert/train/nll_loss_backward
    op: custom
    call: torch.ops.aten.nll_loss_backward
    args: [{shape: []}, {shape: 2x2}, {shape: [2], dtype: int64, high: 2}, null, 1, -100, {shape: []}]
  - name: text/distilbert/train/_log_softmax_backward_data
    op: custom
    call: torch.ops.aten._log_softmax_backward_data
    args: [{shape: 2x2}, {shape: 2x2}, 1, torch.float32]
  - name: text/distilbert/train/sum
    op: sum
    params: {input: [2, 2], dim: [0], keepdim: true}
  - name: text/distilbert/train/sum
    op: sum
    params: {input: [2, 768], dim: [0], keepdim: true}
  - name: text/distilbert/train/sum
    op: sum
    params: {input: [128, 768], dim: [0], keepdim: true}
  - name: text/distilbert/train/sum
    op: sum
    params: {input: [128, 3072], dim: [0], keepdim: true}
  - name: text/distilbert/train/sum
    op: sum
    params: {input: [2, 64, 768], dim: [0], keepdim: true}
  - name: text/distilbert/train/threshold_backward
    op: custom
    call: torch.ops.aten.threshold_backward
    args: [{shape: 2x768}, {shape: 2x768}, 0]
  - name: text/distilbert/train/select_backward
    op: custom
    call: torch.ops.aten.select_backward
    args: [{shape: 2x768}, [2, 64, 768], 1, 0]
  - name: text/distilbert/train/native_layer_norm_backward
    op: custom
    call: torch.ops.aten.native_layer_norm_backward
    args: [{shape: 2x64x768}, {shape: 2x64x768}, [768], {shape: 2x64x1}, {shape: 2x64x1}, {shape: [768]},
      {shape: [768]}, [true, true, true]]
  - name: text/distilbert/train/gelu_backward
    op: custom
    call: torch.ops.aten.gelu_backward
    args: [{shape: 2x64x3072}, {shape: 2x64x3072}]
  - name: text/distilbert/train/_softmax_backward_data
    op: custom
    call: torch.ops.aten._softmax_backward_data
    args: [{shape: 2x12x64x64}, {shape: 2x12x64x64}, -1, torch.float32]
  - name: text/distilbert/train/embedding_dense_backward
    op: custom
    call: torch.ops.aten.embedding_dense_backward
    args: [{shape: 1x64x768}, {shape: 1x64, dtype: int64, high: 64}, 512, -1, false]
  - name: text/distilbert/train/embedding_dense_backward
    op: custom
    call: torch.ops.aten.embedding_dense_backward
    args: [{shape: 2x64x768}, {shape: 2x64, dtype: int64, high: 30176}, 30522, 0, false]
  - name: text/distilbert/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 512x768}, 0.99999]
  - name: text/distilbert/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 512x768}, 0.999]
  - name: text/distilbert/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: [768]}, 0.99999]
  - name: text/distilbert/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 768x768}, 0.99999]
  - name: text/distilbert/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 768x768}, 0.999]
  - name: text/distilbert/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 3072x768}, 0.99999]
  - name: text/distilbert/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: [3072]}, 0.99999]
  - name: text/distilbert/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: [3072]}, 0.999]
  - name: text/distilbert/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 768x3072}, 0.99999]
  - name: text/distilbert/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 2x768}, 0.99999]
  - name: text/distilbert/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 2x768}, 0.999]
  - name: text/distilbert/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: [2]}, 0.999]
  - name: text/distilbert/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 512x768}, {shape: 512x768}, 0.09999999999999998]
  - name: text/distilbert/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: [768]}, {shape: [768]}, 0.09999999999999998]
  - name: text/distilbert/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 768x768}, {shape: 768x768}, 0.09999999999999998]
  - name: text/distilbert/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: [3072]}, {shape: [3072]}, 0.09999999999999998]
  - name: text/distilbert/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 2x768}, {shape: 2x768}, 0.09999999999999998]
  - name: text/distilbert/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: [2]}, {shape: [2]}, 0.09999999999999998]
  - name: text/distilbert/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: 512x768}, {shape: 512x768}, {shape: 512x768}]
    kwargs: {value: 0.0010000000000000009}
  - name: text/distilbert/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: [768]}, {shape: [768]}, {shape: [768]}]
    kwargs: {value: 0.0010000000000000009}
  - name: text/distilbert/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: 768x768}, {shape: 768x768}, {shape: 768x768}]
    kwargs: {value: 0.0010000000000000009}
  - name: text/distilbert/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: [3072]}, {shape: [3072]}, {shape: [3072]}]
    kwargs: {value: 0.0010000000000000009}
  - name: text/distilbert/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: 2x768}, {shape: 2x768}, {shape: 2x768}]
    kwargs: {value: 0.0010000000000000009}
  - name: text/distilbert/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: [2]}, {shape: [2]}, {shape: [2]}]
    kwargs: {value: 0.0010000000000000009}
  - name: text/distilbert/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 512x768}]
  - name: text/distilbert/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: [768]}]
  - name: text/distilbert/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 768x768}]
  - name: text/distilbert/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 3072x768}]
  - name: text/distilbert/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: [3072]}]
  - name: text/distilbert/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 768x3072}]
  - name: text/distilbert/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 2x768}]
  - name: text/distilbert/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: [2]}]
  - name: text/distilbert/train/div
    op: custom
    call: torch.div
    args: [{shape: 512x768}, 0.04471017781221601]
  - name: text/distilbert/train/div
    op: custom
    call: torch.div
    args: [{shape: [768]}, 0.04471017781221601]
  - name: text/distilbert/train/div
    op: custom
    call: torch.div
    args: [{shape: 768x768}, 0.04471017781221601]
  - name: text/distilbert/train/div
    op: custom
    call: torch.div
    args: [{shape: 3072x768}, 0.04471017781221601]
  - name: text/distilbert/train/div
    op: custom
    call: torch.div
    args: [{shape: [3072]}, 0.04471017781221601]
  - name: text/distilbert/train/div
    op: custom
    call: torch.div
    args: [{shape: 768x3072}, 0.04471017781221601]
  - name: text/distilbert/train/div
    op: custom
    call: torch.div
    args: [{shape: 2x768}, 0.04471017781221601]
  - name: text/distilbert/train/div
    op: custom
    call: torch.div
    args: [{shape: [2]}, 0.04471017781221601]
  - name: text/distilbert/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 512x768}, 1e-08]
  - name: text/distilbert/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: [768]}, 1e-08]
  - name: text/distilbert/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 768x768}, 1e-08]
  - name: text/distilbert/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 3072x768}, 1e-08]
  - name: text/distilbert/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: [3072]}, 1e-08]
  - name: text/distilbert/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 768x3072}, 1e-08]
  - name: text/distilbert/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 2x768}, 1e-08]
  - name: text/distilbert/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: [2]}, 1e-08]
  - name: text/distilbert/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: 512x768}, {shape: 512x768}, {shape: 512x768}]
    kwargs: {value: -0.005263157894736844}
  - name: text/distilbert/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: [768]}, {shape: [768]}, {shape: [768]}]
    kwargs: {value: -0.005263157894736844}
  - name: text/distilbert/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: 768x768}, {shape: 768x768}, {shape: 768x768}]
    kwargs: {value: -0.005263157894736844}
  - name: text/distilbert/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: [3072]}, {shape: [3072]}, {shape: [3072]}]
    kwargs: {value: -0.005263157894736844}
  - name: text/distilbert/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: 2x768}, {shape: 2x768}, {shape: 2x768}]
    kwargs: {value: -0.005263157894736844}
  - name: text/distilbert/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: [2]}, {shape: [2]}, {shape: [2]}]
    kwargs: {value: -0.005263157894736844}

  # dslim/bert-base-NER, forward, on 1,128
  - name: text/bert_ner/forward/embedding
    op: embedding
    params: {input: [1, 128], num_embeddings: 2, embedding_dim: 768}
  - name: text/bert_ner/forward/embedding
    op: embedding
    params: {input: [1, 128], num_embeddings: 512, embedding_dim: 768}
  - name: text/bert_ner/forward/add
    op: add
    params: {input: [1, 128, 768]}
    backend: [dense, mkldnn]
  - name: text/bert_ner/forward/layer_norm
    op: layer_norm
    params: {input: [1, 128, 768], eps: 1e-12}
  - name: text/bert_ner/forward/linear
    op: linear
    params: {input: [1, 128, 768], out_features: 768}
    backend: [dense, mkldnn]
  - name: text/bert_ner/forward/linear
    op: linear
    params: {input: [1, 128, 768], out_features: 3072}
    backend: [dense, mkldnn]
  - name: text/bert_ner/forward/linear
    op: linear
    params: {input: [1, 128, 3072], out_features: 768}
    backend: [dense, mkldnn]
  - name: text/bert_ner/forward/linear
    op: linear
    params: {input: [1, 128, 768], out_features: 9}
    backend: [dense, mkldnn]
  - name: text/bert_ner/forward/attention
    op: attention
    params: {input: {shape: [1, 12, 128, 64], strides: [98304, 64, 768, 1]}}
  - name: text/bert_ner/forward/gelu
    op: gelu
    params: {input: [1, 128, 3072]}
    backend: [dense, mkldnn]

  # google-t5/t5-small, prefill, on 1,128 and decoder_input_ids=1,32
  - name: text/t5/prefill/pow
    op: custom
    call: torch.pow
    args: [{shape: 1x128x512}, 2]
  - name: text/t5/prefill/pow
    op: custom
    call: torch.pow
    args: [{shape: 1x32x512}, 2]
  - name: text/t5/prefill/mean
    op: mean
    params: {input: [1, 128, 512], dim: [-1], keepdim: true}
  - name: text/t5/prefill/mean
    op: mean
    params: {input: [1, 32, 512], dim: [-1], keepdim: true}
  - name: text/t5/prefill/add
    op: custom
    call: torch.add
    args: [{shape: 1x128x1}, 1e-06]
  - name: text/t5/prefill/add
    op: add
    params: {input: [1, 128, 512]}
    backend: [dense, mkldnn]
  - name: text/t5/prefill/add
    op: custom
    call: torch.add
    args: [{shape: 1x32x1}, 1e-06]
  - name: text/t5/prefill/add
    op: add
    params: {input: [1, 32, 512]}
    backend: [dense, mkldnn]
  - name: text/t5/prefill/rsqrt
    op: custom
    call: torch.ops.aten.rsqrt
    args: [{shape: 1x128x1}]
  - name: text/t5/prefill/rsqrt
    op: custom
    call: torch.ops.aten.rsqrt
    args: [{shape: 1x32x1}]
  - name: text/t5/prefill/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x128x512}, {shape: 1x128x1}]
  - name: text/t5/prefill/mul
    op: custom
    call: torch.mul
    args: [{shape: [512]}, {shape: 1x128x512}]
  - name: text/t5/prefill/mul
    op: custom
    call: torch.mul
    args: [{shape: 128x128}, 8]
  - name: text/t5/prefill/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x32x512}, {shape: 1x32x1}]
  - name: text/t5/prefill/mul
    op: custom
    call: torch.mul
    args: [{shape: [512]}, {shape: 1x32x512}]
  - name: text/t5/prefill/mul
    op: custom
    call: torch.mul
    args: [{shape: 32x32}, 16]
  - name: text/t5/prefill/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x32x512}, 0.04419417382415922]
  - name: text/t5/prefill/linear
    op: linear
    params: {input: [1, 128, 512], out_features: 512, bias: false}
    backend: [dense, mkldnn]
  - name: text/t5/prefill/linear
    op: linear
    params: {input: [1, 128, 512], out_features: 2048, bias: false}
    backend: [dense, mkldnn]
  - name: text/t5/prefill/linear
    op: linear
    params: {input: [1, 128, 2048], out_features: 512, bias: false}
    backend: [dense, mkldnn]
  - name: text/t5/prefill/linear
    op: linear
    params: {input: [1, 32, 512], out_features: 512, bias: false}
    backend: [dense, mkldnn]
  - name: text/t5/prefill/linear
    op: linear
    params: {input: [1, 32, 512], out_features: 2048, bias: false}
    backend: [dense, mkldnn]
  - name: text/t5/prefill/linear
    op: linear
    params: {input: [1, 32, 2048], out_features: 512, bias: false}
    backend: [dense, mkldnn]
  - name: text/t5/prefill/div
    op: custom
    call: torch.div
    args: [{shape: 128x128}, 8]
  - name: text/t5/prefill/div
    op: custom
    call: torch.div
    args: [{shape: 128x128}, 2.772588722239781]
  - name: text/t5/prefill/div
    op: custom
    call: torch.div
    args: [{shape: 32x32}, 16]
  - name: text/t5/prefill/div
    op: custom
    call: torch.div
    args: [{shape: 32x32}, 2.0794415416798357]
  - name: text/t5/prefill/log
    op: custom
    call: torch.ops.aten.log
    args: [{shape: 128x128}]
  - name: text/t5/prefill/log
    op: custom
    call: torch.ops.aten.log
    args: [{shape: 32x32}]
  - name: text/t5/prefill/to
    op: custom
    call: torch.Tensor.to
    args: [{shape: 128x128}, torch.int64]
  - name: text/t5/prefill/to
    op: custom
    call: torch.Tensor.to
    args: [{shape: 32x32}, torch.int64]
  - name: text/t5/prefill/embedding
    op: embedding
    params: {input: [128, 128], num_embeddings: 32, embedding_dim: 8}
  - name: text/t5/prefill/embedding
    op: embedding
    params: {input: [32, 32], num_embeddings: 32, embedding_dim: 8}
  - name: text/t5/prefill/contiguous
    op: custom
    call: torch.Tensor.contiguous
    args: [{shape: 1x8x128x128, strides: [8, 1, 1024, 8]}]
  - name: text/t5/prefill/contiguous
    op: custom
    call: torch.Tensor.contiguous
    args: [{shape: 1x8x32x32, strides: [8192, 1, 256, 8]}]
  - name: text/t5/prefill/attention
    op: attention
    params: {input: {shape: [1, 8, 128, 64], strides: [65536, 64, 512, 1]}, attn_mask: [1, 8, 128, 128], scale: 1.0}
  - name: text/t5/prefill/attention
    op: attention
    params: {input: {shape: [1, 8, 32, 64], strides: [16384, 64, 512, 1]}, attn_mask: [1, 8, 32, 32], scale: 1.0}
  - name: text/t5/prefill/attention
    op: attention
    params: {input: {shape: [1, 8, 32, 64], strides: [16384, 64, 512, 1]}, key_length: 128, attn_mask: [1, 8, 32, 128], scale: 1.0}
  - name: text/t5/prefill/relu
    op: relu
    params: {input: [1, 128, 2048]}
    backend: [dense, mkldnn]
  - name: text/t5/prefill/relu
    op: relu
    params: {input: [1, 32, 2048]}
    backend: [dense, mkldnn]
  - name: text/t5/prefill/cat
    op: custom
    call: torch.cat
    args: [[{shape: [0]}, {shape: 1x8x32x64, strides: [16384, 64, 512, 1]}], -2]
  - name: text/t5/prefill/cat
    op: custom
    call: torch.cat
    args: [[{shape: [0]}, {shape: 1x8x128x64, strides: [65536, 64, 512, 1]}], -2]
  - name: text/t5/prefill/where
    op: custom
    call: torch.where
    args: [{shape: 1x1x32x32, dtype: bool}, {shape: 1x8x32x32, strides: [8, 1, 256, 8]},
      -3.4028234663852886e+38]

  # google-t5/t5-small, decode, on 1,128 and decoder_input_ids=1,32
  - name: text/t5/decode/pow
    op: custom
    call: torch.pow
    args: [{shape: 1x1x512}, 2]
  - name: text/t5/decode/mean
    op: mean
    params: {input: [1, 1, 512], dim: [-1], keepdim: true}
  - name: text/t5/decode/add
    op: custom
    call: torch.add
    args: [{shape: 1x1x1}, 1e-06]
  - name: text/t5/decode/add
    op: add
    params: {input: [1, 1, 512]}
    backend: [dense, mkldnn]
  - name: text/t5/decode/rsqrt
    op: custom
    call: torch.rsqrt
    args: [{shape: 1x1x1}]
  - name: text/t5/decode/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x1x512}, {shape: 1x1x1}]
  - name: text/t5/decode/mul
    op: custom
    call: torch.mul
    args: [{shape: [512]}, {shape: 1x1x512}]
  - name: text/t5/decode/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x32}, 16]
  - name: text/t5/decode/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x1x512}, 0.04419417382415922]
  - name: text/t5/decode/linear
    op: linear
    params: {input: [1, 1, 512], out_features: 512, bias: false}
    backend: [dense, mkldnn]
  - name: text/t5/decode/linear
    op: linear
    params: {input: [1, 1, 512], out_features: 2048, bias: false}
    backend: [dense, mkldnn]
  - name: text/t5/decode/linear
    op: linear
    params: {input: [1, 1, 2048], out_features: 512, bias: false}
    backend: [dense, mkldnn]
  - name: text/t5/decode/cat
    op: custom
    call: torch.cat
    args: [[{shape: 1x8x31x64}, {shape: 1x8x1x64}], -2]
  - name: text/t5/decode/div
    op: custom
    call: torch.div
    args: [{shape: 1x32}, 16]
  - name: text/t5/decode/div
    op: custom
    call: torch.div
    args: [{shape: 1x32}, 2.0794415416798357]
  - name: text/t5/decode/log
    op: custom
    call: torch.ops.aten.log
    args: [{shape: 1x32}]
  - name: text/t5/decode/to
    op: custom
    call: torch.Tensor.to
    args: [{shape: 1x32}, torch.int64]
  - name: text/t5/decode/embedding
    op: embedding
    params: {input: [1, 32], num_embeddings: 32, embedding_dim: 8}
  - name: text/t5/decode/contiguous
    op: custom
    call: torch.Tensor.contiguous
    args: [{shape: 1x8x1x32, strides: [8, 1, 256, 8]}]
  - name: text/t5/decode/attention
    op: attention
    params: {input: [1, 8, 1, 64], key_length: 32, attn_mask: [1, 8, 1, 32], scale: 1.0}
  - name: text/t5/decode/attention
    op: attention
    params: {input: [1, 8, 1, 64], key_length: 128, attn_mask: [1, 8, 1, 128], scale: 1.0}
  - name: text/t5/decode/relu
    op: relu
    params: {input: [1, 1, 2048]}
    backend: [dense, mkldnn]

  # google-t5/t5-small, train, on 1,128 and decoder_input_ids=1,32
  - name: text/t5/train/bernoulli_
    op: custom
    call: torch.Tensor.bernoulli_
    args: [{shape: 1x128x512}, 0.9]
  - name: text/t5/train/bernoulli_
    op: custom
    call: torch.Tensor.bernoulli_
    args: [{shape: 1x8x128x128}, 0.9]
  - name: text/t5/train/bernoulli_
    op: custom
    call: torch.Tensor.bernoulli_
    args: [{shape: 1x128x2048}, 0.9]
  - name: text/t5/train/bernoulli_
    op: custom
    call: torch.Tensor.bernoulli_
    args: [{shape: 1x32x512}, 0.9]
  - name: text/t5/train/bernoulli_
    op: custom
    call: torch.Tensor.bernoulli_
    args: [{shape: 1x8x32x32}, 0.9]
  - name: text/t5/train/bernoulli_
    op: custom
    call: torch.Tensor.bernoulli_
    args: [{shape: 1x8x32x128}, 0.9]
  - name: text/t5/train/bernoulli_
    op: custom
    call: torch.Tensor.bernoulli_
    args: [{shape: 1x32x2048}, 0.9]
  - name: text/t5/train/div_
    op: custom
    call: torch.Tensor.div_
    args: [{shape: 1x128x512}, 0.9]
  - name: text/t5/train/div_
    op: custom
    call: torch.Tensor.div_
    args: [{shape: 1x8x128x128}, 0.9]
  - name: text/t5/train/div_
    op: custom
    call: torch.Tensor.div_
    args: [{shape: 1x128x2048}, 0.9]
  - name: text/t5/train/div_
    op: custom
    call: torch.Tensor.div_
    args: [{shape: 1x32x512}, 0.9]
  - name: text/t5/train/div_
    op: custom
    call: torch.Tensor.div_
    args: [{shape: 1x8x32x32}, 0.9]
  - name: text/t5/train/div_
    op: custom
    call: torch.Tensor.div_
    args: [{shape: 1x8x32x128}, 0.9]
  - name: text/t5/train/div_
    op: custom
    call: torch.Tensor.div_
    args: [{shape: 1x32x2048}, 0.9]
  - name: text/t5/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x128x512}, {shape: 1x128x512}]
  - name: text/t5/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x8x64x128, strides: [65536, 64, 1, 512]}, 1.0]
  - name: text/t5/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x128x2048}, {shape: 1x128x2048}]
  - name: text/t5/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x8x32x64, strides: [16384, 64, 512, 1]}, 1.0]
  - name: text/t5/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x8x32x32}, {shape: 1x8x32x32}]
  - name: text/t5/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x8x32x128}, {shape: 1x8x32x128}]
  - name: text/t5/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x32x512}, {shape: [512]}]
  - name: text/t5/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x32x1}, {shape: 1x32x1}]
  - name: text/t5/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x8x64x128}, 1.0]
  - name: text/t5/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x8x64x32}, 1.0]
  - name: text/t5/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x128x1}, -0.5]
  - name: text/t5/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x8x128x64}, 1.0]
  - name: text/t5/train/matmul
    op: matmul
    params: {input: [128, 512], other: {shape: [512, 512], strides: [1, 512]}}
  - name: text/t5/train/matmul
    op: matmul
    params: {input: [128, 512], other: {shape: [512, 2048], strides: [1, 512]}}
  - name: text/t5/train/matmul
    op: matmul
    params: {input: {shape: [8, 32, 64], strides: [64, 512, 1]}, other: {shape: [8, 64, 32], strides: [2048, 1, 64]}}
  - name: text/t5/train/matmul
    op: matmul
    params: {input: [8, 32, 128], other: [8, 128, 64]}
  - name: text/t5/train/matmul
    op: matmul
    params: {input: {shape: [512, 32], strides: [1, 512]}, other: [32, 2048]}
  - name: text/t5/train/matmul
    op: matmul
    params: {input: [32, 2048], other: [2048, 512]}
  - name: text/t5/train/matmul
    op: matmul
    params: {input: {shape: [8, 128, 32], strides: [4096, 1, 128]}, other: {shape: [8, 32, 64], strides: [64, 512, 1]}}
  - name: text/t5/train/matmul
    op: matmul
    params: {input: [128, 512], other: [512, 512]}
  - name: text/t5/train/matmul
    op: matmul
    params: {input: {shape: [8, 32, 32], strides: [1024, 1, 32]}, other: {shape: [8, 32, 64], strides: [64, 512, 1]}}
  - name: text/t5/train/matmul
    op: matmul
    params: {input: {shape: [32, 512], strides: [1, 32]}, other: [512, 512]}
  - name: text/t5/train/matmul
    op: matmul
    params: {input: {shape: [2048, 128], strides: [1, 2048]}, other: [128, 512]}
  - name: text/t5/train/matmul
    op: matmul
    params: {input: {shape: [8, 64, 128], strides: [64, 1, 512]}, other: [8, 128, 128]}
  - name: text/t5/train/_to_copy
    op: custom
    call: torch.ops.aten._to_copy
    args: [{shape: 128x128}]
    kwargs: {dtype: torch.int64}
  - name: text/t5/train/_to_copy
    op: custom
    call: torch.ops.aten._to_copy
    args: [{shape: 32x32}]
    kwargs: {dtype: torch.int64}
  - name: text/t5/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 1x8x128x128, strides: [8, 1, 1024, 8]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: text/t5/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 1x128x8x64, strides: [65536, 64, 8192, 1]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: text/t5/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 1x8x32x32, strides: [8192, 1, 256, 8]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: text/t5/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 1x32x8x64, strides: [16384, 64, 2048, 1]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: text/t5/train/add
    op: add
    params: {input: [1, 8, 128, 128]}
    backend: [dense, mkldnn]
  - name: text/t5/train/add
    op: add
    params: {input: [1, 8, 32, 32]}
    backend: [dense, mkldnn]
  - name: text/t5/train/add
    op: add
    params: {input: [1, 8, 32, 128]}
    backend: [dense, mkldnn]
  - name: text/t5/train/_safe_softmax
    op: custom
    call: torch.ops.aten._safe_softmax
    args: [{shape: 1x8x128x128}, -1]
  - name: text/t5/train/_safe_softmax
    op: custom
    call: torch.ops.aten._safe_softmax
    args: [{shape: 1x8x32x32}, -1]
  - name: text/t5/train/_safe_softmax
    op: custom
    call: torch.ops.aten._safe_softmax
    args: [{shape: 1x8x32x128}, -1]
  - name: text/t5/train/where
    op: custom
    call: torch.where
    args: [{shape: 1x1x32x32, dtype: bool}, {shape: 1x8x32x32, strides: [8, 1, 256, 8]}, {shape: []}]
  - name: text/t5/train/where
    op: custom
    call: torch.where
    args: [{shape: 1x1x32x32, dtype: bool}, {shape: 1x8x32x32}, {shape: []}]
  - name: text/t5/train/log_softmax
    op: log_softmax
    params: {input: [32, 32128]}
  - name: text/t5/train/nll_loss_forward
    op: custom
    call: torch.ops.aten.nll_loss_forward
    args: [{shape: 32x32128}, {shape: [32], dtype: int64, high: 32}, null, 1, -100]
  - name: text/t5/train/nll_loss_backward
    op: custom
    call: torch.ops.aten.nll_loss_backward
    args: [{shape: []}, {shape: 32x32128}, {shape: [32], dtype: int64, high: 32}, null, 1, -100, {shape: []}]
  - name: text/t5/train/_log_softmax_backward_data
    op: custom
    call: torch.ops.aten._log_softmax_backward_data
    args: [{shape: 32x32128}, {shape: 32x32128}, 1, torch.float32]
  - name: text/t5/train/sum
    op: sum
    params: {input: [1, 32, 512], dim: [0, 1], keepdim: true}
  - name: text/t5/train/sum
    op: sum
    params: {input: [1, 32, 512], dim: [2], keepdim: true}
  - name: text/t5/train/sum
    op: sum
    params: {input: [1, 128, 512], dim: [0, 1], keepdim: true}
  - name: text/t5/train/sum
    op: sum
    params: {input: [1, 128, 512], dim: [2], keepdim: true}
  - name: text/t5/train/pow
    op: custom
    call: torch.pow
    args: [{shape: 1x32x1}, 3]
  - name: text/t5/train/pow
    op: custom
    call: torch.pow
    args: [{shape: 1x32x512}, 1.0]
  - name: text/t5/train/pow
    op: custom
    call: torch.pow
    args: [{shape: 1x128x1}, 3]
  - name: text/t5/train/pow
    op: custom
    call: torch.pow
    args: [{shape: 1x128x512}, 1.0]
  - name: text/t5/train/div
    op: custom
    call: torch.div
    args: [{shape: 1x32x512, strides: [32, 1, 0]}, 512]
  - name: text/t5/train/div
    op: custom
    call: torch.div
    args: [{shape: 1x128x512, strides: [128, 1, 0]}, 512]
  - name: text/t5/train/div
    op: custom
    call: torch.div
    args: [{shape: 512x512}, 0.04471017781221601]
  - name: text/t5/train/div
    op: custom
    call: torch.div
    args: [{shape: 32x8}, 0.04471017781221601]
  - name: text/t5/train/div
    op: custom
    call: torch.div
    args: [{shape: [512]}, 0.04471017781221601]
  - name: text/t5/train/div
    op: custom
    call: torch.div
    args: [{shape: 2048x512}, 0.04471017781221601]
  - name: text/t5/train/div
    op: custom
    call: torch.div
    args: [{shape: 512x2048}, 0.04471017781221601]
  - name: text/t5/train/threshold_backward
    op: custom
    call: torch.ops.aten.threshold_backward
    args: [{shape: 1x32x2048}, {shape: 1x32x2048}, 0]
  - name: text/t5/train/threshold_backward
    op: custom
    call: torch.ops.aten.threshold_backward
    args: [{shape: 1x128x2048}, {shape: 1x128x2048}, 0]
  - name: text/t5/train/_softmax_backward_data
    op: custom
    call: torch.ops.aten._softmax_backward_data
    args: [{shape: 1x8x32x128}, {shape: 1x8x32x128}, -1, torch.float32]
  - name: text/t5/train/_softmax_backward_data
    op: custom
    call: torch.ops.aten._softmax_backward_data
    args: [{shape: 1x8x32x32}, {shape: 1x8x32x32}, -1, torch.float32]
  - name: text/t5/train/_softmax_backward_data
    op: custom
    call: torch.ops.aten._softmax_backward_data
    args: [{shape: 1x8x128x128}, {shape: 1x8x128x128}, -1, torch.float32]
  - name: text/t5/train/embedding_dense_backward
    op: custom
    call: torch.ops.aten.embedding_dense_backward
    args: [{shape: 32x32x8, strides: [32, 1, 1024]}, {shape: 32x32, dtype: int64, high: 22}, 32, -1, false]
  - name: text/t5/train/embedding_dense_backward
    op: custom
    call: torch.ops.aten.embedding_dense_backward
    args: [{shape: 1x32x512}, {shape: 1x32, dtype: int64, high: 31733}, 32128, -1, false]
  - name: text/t5/train/embedding_dense_backward
    op: custom
    call: torch.ops.aten.embedding_dense_backward
    args: [{shape: 128x128x8, strides: [128, 1, 16384]}, {shape: 128x128, dtype: int64, high: 32}, 32, -1,
      false]
  - name: text/t5/train/embedding_dense_backward
    op: custom
    call: torch.ops.aten.embedding_dense_backward
    args: [{shape: 1x128x512}, {shape: 1x128, dtype: int64, high: 31847}, 32128, -1, false]
  - name: text/t5/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 512x512}, 0.99999]
  - name: text/t5/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 512x512}, 0.999]
  - name: text/t5/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 32x8}, 0.99999]
  - name: text/t5/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 32x8}, 0.999]
  - name: text/t5/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: [512]}, 0.99999]
  - name: text/t5/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: [512]}, 0.999]
  - name: text/t5/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 2048x512}, 0.99999]
  - name: text/t5/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 2048x512}, 0.999]
  - name: text/t5/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 512x2048}, 0.99999]
  - name: text/t5/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 512x2048}, 0.999]
  - name: text/t5/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 512x512}, {shape: 512x512}, 0.09999999999999998]
  - name: text/t5/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 32x8}, {shape: 32x8}, 0.09999999999999998]
  - name: text/t5/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: [512]}, {shape: [512]}, 0.09999999999999998]
  - name: text/t5/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 2048x512}, {shape: 2048x512}, 0.09999999999999998]
  - name: text/t5/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 512x2048}, {shape: 512x2048}, 0.09999999999999998]
  - name: text/t5/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: 512x512}, {shape: 512x512}, {shape: 512x512}]
    kwargs: {value: 0.0010000000000000009}
  - name: text/t5/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: 32x8}, {shape: 32x8}, {shape: 32x8}]
    kwargs: {value: 0.0010000000000000009}
  - name: text/t5/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: [512]}, {shape: [512]}, {shape: [512]}]
    kwargs: {value: 0.0010000000000000009}
  - name: text/t5/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 512x512}]
  - name: text/t5/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 32x8}]
  - name: text/t5/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: [512]}]
  - name: text/t5/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 2048x512}]
  - name: text/t5/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 512x2048}]
  - name: text/t5/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 512x512}, 1e-08]
  - name: text/t5/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 32x8}, 1e-08]
  - name: text/t5/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: [512]}, 1e-08]
  - name: text/t5/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 2048x512}, 1e-08]
  - name: text/t5/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 512x2048}, 1e-08]
  - name: text/t5/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: 512x512}, {shape: 512x512}, {shape: 512x512}]
    kwargs: {value: -0.005263157894736844}
  - name: text/t5/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: 32x8}, {shape: 32x8}, {shape: 32x8}]
    kwargs: {value: -0.005263157894736844}
  - name: text/t5/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: [512]}, {shape: [512]}, {shape: [512]}]
    kwargs: {value: -0.005263157894736844}

  # openai/whisper-tiny, prefill, on 1,80,3000 and decoder_input_ids=1,32
  - name: speech/whisper/prefill/conv1d
    op: conv1d
    params: {input: [1, 80, 3000], out_channels: 384, kernel_size: 3, padding: 1}
    backend: [dense, mkldnn]
  - name: speech/whisper/prefill/gelu
    op: gelu
    params: {input: [1, 384, 3000]}
    backend: [dense, mkldnn]
  - name: speech/whisper/prefill/gelu
    op: gelu
    params: {input: [1, 384, 1500]}
    backend: [dense, mkldnn]
  - name: speech/whisper/prefill/gelu
    op: gelu
    params: {input: [1, 1500, 1536]}
    backend: [dense, mkldnn]
  - name: speech/whisper/prefill/gelu
    op: gelu
    params: {input: [1, 32, 1536]}
    backend: [dense, mkldnn]
  - name: speech/whisper/prefill/embedding
    op: embedding
    params: {input: [1500], num_embeddings: 1500, embedding_dim: 384}
  - name: speech/whisper/prefill/add
    op: custom
    call: torch.add
    args: [{shape: 1x1500x384, strides: [576000, 1, 1500]}, {shape: 1500x384}]
  - name: speech/whisper/prefill/add
    op: custom
    call: torch.add
    args: [{shape: 1x1500x384, strides: [576000, 1, 1500]}, {shape: 1x1500x384}]
  - name: speech/whisper/prefill/add
    op: add
    params: {input: [1, 32, 384]}
    backend: [dense, mkldnn]
  - name: speech/whisper/prefill/layer_norm
    op: layer_norm
    params: {input: {shape: [1, 1500, 384], strides: [576000, 1, 1500]}}
  - name: speech/whisper/prefill/layer_norm
    op: layer_norm
    params: {input: [1, 32, 384]}
  - name: speech/whisper/prefill/linear
    op: linear
    params: {input: [1, 1500, 384], out_features: 384}
    backend: [dense, mkldnn]
  - name: speech/whisper/prefill/linear
    op: linear
    params: {input: [1, 1500, 384], out_features: 384, bias: false}
    backend: [dense, mkldnn]
  - name: speech/whisper/prefill/linear
    op: linear
    params: {input: [1, 32, 384], out_features: 384}
    backend: [dense, mkldnn]
  - name: speech/whisper/prefill/linear
    op: linear
    params: {input: [1, 32, 384], out_features: 384, bias: false}
    backend: [dense, mkldnn]
  - name: speech/whisper/prefill/linear
    op: linear
    params: {input: [1, 32, 384], out_features: 1536}
    backend: [dense, mkldnn]
  - name: speech/whisper/prefill/linear
    op: linear
    params: {input: [1, 32, 1536], out_features: 384}
    backend: [dense, mkldnn]
  - name: speech/whisper/prefill/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x1500x384}, 0.125]
  - name: speech/whisper/prefill/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x32x384}, 0.125]
  - name: speech/whisper/prefill/contiguous
    op: custom
    call: torch.Tensor.contiguous
    args: [{shape: 1x6x1500x64, strides: [576000, 64, 384, 1]}]
  - name: speech/whisper/prefill/contiguous
    op: custom
    call: torch.Tensor.contiguous
    args: [{shape: 1x1500x6x64, strides: [576000, 64, 96000, 1]}]
  - name: speech/whisper/prefill/contiguous
    op: custom
    call: torch.Tensor.contiguous
    args: [{shape: 1x6x32x64, strides: [12288, 64, 384, 1]}]
  - name: speech/whisper/prefill/contiguous
    op: custom
    call: torch.Tensor.contiguous
    args: [{shape: 1x32x6x64, strides: [12288, 64, 2048, 1]}]
  - name: speech/whisper/prefill/index
    op: custom
    call: torch.ops.aten.index
    args: [{shape: 448x384}, [{shape: 1x32, dtype: int64, high: 32}]]
  - name: speech/whisper/prefill/cat
    op: custom
    call: torch.cat
    args: [[{shape: [0]}, {shape: 1x6x32x64}], -2]
  - name: speech/whisper/prefill/cat
    op: custom
    call: torch.cat
    args: [[{shape: [0]}, {shape: 1x6x1500x64}], -2]
  - name: speech/whisper/prefill/attention
    op: attention
    params: {input: [1, 6, 32, 64], is_causal: true, scale: 1.0}
  - name: speech/whisper/prefill/attention
    op: attention
    params: {input: [1, 6, 32, 64], key_length: 1500, scale: 1.0}

  # openai/whisper-tiny, decode, on 1,80,3000 and decoder_input_ids=1,32
  - name: speech/whisper/decode/index
    op: custom
    call: torch.ops.aten.index
    args: [{shape: 448x384}, [{shape: 1x1, dtype: int64, high: 32}]]
  - name: speech/whisper/decode/add
    op: add
    params: {input: [1, 1, 384]}
    backend: [dense, mkldnn]
  - name: speech/whisper/decode/layer_norm
    op: layer_norm
    params: {input: [1, 1, 384]}
  - name: speech/whisper/decode/linear
    op: linear
    params: {input: [1, 1, 384], out_features: 384}
    backend: [dense, mkldnn]
  - name: speech/whisper/decode/linear
    op: linear
    params: {input: [1, 1, 384], out_features: 384, bias: false}
    backend: [dense, mkldnn]
  - name: speech/whisper/decode/linear
    op: linear
    params: {input: [1, 1, 384], out_features: 1536}
    backend: [dense, mkldnn]
  - name: speech/whisper/decode/linear
    op: linear
    params: {input: [1, 1, 1536], out_features: 384}
    backend: [dense, mkldnn]
  - name: speech/whisper/decode/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x1x384}, 0.125]
  - name: speech/whisper/decode/cat
    op: custom
    call: torch.cat
    args: [[{shape: 1x6x31x64}, {shape: 1x6x1x64}], -2]
  - name: speech/whisper/decode/attention
    op: attention
    params: {input: [1, 6, 1, 64], key_length: 32, scale: 1.0}
  - name: speech/whisper/decode/attention
    op: attention
    params: {input: [1, 6, 1, 64], key_length: 1500, scale: 1.0}
  - name: speech/whisper/decode/gelu
    op: gelu
    params: {input: [1, 1, 1536]}
    backend: [dense, mkldnn]

  # facebook/wav2vec2-base-960h, forward, on 1,16000
  - name: speech/wav2vec2/forward/conv1d
    op: conv1d
    params: {input: [1, 1, 16000], out_channels: 512, kernel_size: 10, stride: 5, bias: false}
    backend: [dense, mkldnn]
  - name: speech/wav2vec2/forward/conv1d
    op: conv1d
    params: {input: [1, 512, 799], out_channels: 512, kernel_size: 3, stride: 2, bias: false}
    backend: [dense, mkldnn]
  - name: speech/wav2vec2/forward/conv1d
    op: conv1d
    params: {input: [1, 512, 399], out_channels: 512, kernel_size: 3, stride: 2, bias: false}
    backend: [dense, mkldnn]
  - name: speech/wav2vec2/forward/conv1d
    op: conv1d
    params: {input: [1, 512, 199], out_channels: 512, kernel_size: 2, stride: 2, bias: false}
    backend: [dense, mkldnn]
  - name: speech/wav2vec2/forward/conv1d
    op: conv1d
    params: {input: [1, 512, 99], out_channels: 512, kernel_size: 2, stride: 2, bias: false}
    backend: [dense, mkldnn]
  - name: speech/wav2vec2/forward/group_norm
    op: group_norm
    params: {input: [1, 512, 3199], num_groups: 512}
  - name: speech/wav2vec2/forward/gelu
    op: gelu
    params: {input: [1, 512, 3199]}
    backend: [dense, mkldnn]
  - name: speech/wav2vec2/forward/gelu
    op: gelu
    params: {input: [1, 512, 1599]}
    backend: [dense, mkldnn]
  - name: speech/wav2vec2/forward/gelu
    op: gelu
    params: {input: [1, 512, 799]}
    backend: [dense, mkldnn]
  - name: speech/wav2vec2/forward/gelu
    op: gelu
    params: {input: [1, 512, 399]}
    backend: [dense, mkldnn]
  - name: speech/wav2vec2/forward/gelu
    op: gelu
    params: {input: [1, 512, 199]}
    backend: [dense, mkldnn]
  - name: speech/wav2vec2/forward/gelu
    op: gelu
    params: {input: [1, 512, 99]}
    backend: [dense, mkldnn]
  - name: speech/wav2vec2/forward/gelu
    op: gelu
    params: {input: [1, 512, 49]}
    backend: [dense, mkldnn]
  - name: speech/wav2vec2/forward/gelu
    op: gelu
    params: {input: {shape: [1, 768, 49], strides: [38400, 50, 1]}}
  - name: speech/wav2vec2/forward/layer_norm
    op: layer_norm
    params: {input: {shape: [1, 49, 512], strides: [25088, 1, 49]}}
  - name: speech/wav2vec2/forward/linear
    op: linear
    params: {input: [1, 49, 512], out_features: 768}
    backend: [dense, mkldnn]
  - name: speech/wav2vec2/forward/linear
    op: linear
    params: {input: [1, 49, 768], out_features: 32}
    backend: [dense, mkldnn]
  - name: speech/wav2vec2/forward/add
    op: custom
    call: torch.add
    args: [{shape: 1x49x768}, {shape: 1x49x768, strides: [37632, 1, 49]}]
  - name: speech/wav2vec2/forward/attention
    op: attention
    params: {input: {shape: [1, 12, 49, 64], strides: [37632, 64, 768, 1]}}

  # facebook/wav2vec2-base-960h, train, on 1,16000
  - name: speech/wav2vec2/train/linear
    op: linear
    params: {input: [49, 512], out_features: 768}
    backend: [dense, mkldnn]
  - name: speech/wav2vec2/train/linear
    op: linear
    params: {input: [49, 768], out_features: 32}
    backend: [dense, mkldnn]
  - name: speech/wav2vec2/train/bernoulli_
    op: custom
    call: torch.Tensor.bernoulli_
    args: [{shape: 1x49x768}, 0.9]
  - name: speech/wav2vec2/train/bernoulli_
    op: custom
    call: torch.Tensor.bernoulli_
    args: [{shape: 1x12x49x49}, 0.9]
  - name: speech/wav2vec2/train/bernoulli_
    op: custom
    call: torch.Tensor.bernoulli_
    args: [{shape: 1x49x3072}, 0.9]
  - name: speech/wav2vec2/train/div_
    op: custom
    call: torch.Tensor.div_
    args: [{shape: 1x49x768}, 0.9]
  - name: speech/wav2vec2/train/div_
    op: custom
    call: torch.Tensor.div_
    args: [{shape: 1x12x49x49}, 0.9]
  - name: speech/wav2vec2/train/div_
    op: custom
    call: torch.Tensor.div_
    args: [{shape: 1x49x3072}, 0.9]
  - name: speech/wav2vec2/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x49x768}, {shape: 1x49x768}]
  - name: speech/wav2vec2/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x12x49x64, strides: [37632, 64, 768, 1]}, 0.3535533905932738]
  - name: speech/wav2vec2/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x12x64x49, strides: [37632, 64, 1, 768]}, 0.3535533905932738]
  - name: speech/wav2vec2/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x12x49x49}, {shape: 1x12x49x49}]
  - name: speech/wav2vec2/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x49x3072}, {shape: 1x49x3072}]
  - name: speech/wav2vec2/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x12x64x49}, 0.3535533905932738]
  - name: speech/wav2vec2/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x12x49x64}, 0.3535533905932738]
  - name: speech/wav2vec2/train/index_put_
    op: custom
    call: torch.index_put_
    args: [{shape: 1x49x768}, [{shape: 1x49, dtype: bool}], {shape: [768]}]
  - name: speech/wav2vec2/train/lt
    op: custom
    call: torch.lt
    args: [{shape: []}, 0.1]
  - name: speech/wav2vec2/train/matmul
    op: matmul
    params: {input: {shape: [12, 49, 64], strides: [64, 768, 1]}, other: {shape: [12, 64, 49], strides: [64, 1, 768]}}
  - name: speech/wav2vec2/train/matmul
    op: matmul
    params: {input: [12, 49, 49], other: {shape: [12, 49, 64], strides: [64, 768, 1]}}
  - name: speech/wav2vec2/train/matmul
    op: matmul
    params: {input: [49, 32], other: [32, 768]}
  - name: speech/wav2vec2/train/matmul
    op: matmul
    params: {input: {shape: [32, 49], strides: [1, 32]}, other: [49, 768]}
  - name: speech/wav2vec2/train/matmul
    op: matmul
    params: {input: {shape: [12, 49, 49], strides: [2401, 1, 49]}, other: {shape: [12, 49, 64], strides: [64, 768, 1]}}
  - name: speech/wav2vec2/train/matmul
    op: matmul
    params: {input: {shape: [12, 64, 49], strides: [64, 1, 768]}, other: [12, 49, 49]}
  - name: speech/wav2vec2/train/matmul
    op: matmul
    params: {input: [49, 768], other: [768, 512]}
  - name: speech/wav2vec2/train/matmul
    op: matmul
    params: {input: {shape: [768, 49], strides: [1, 768]}, other: [49, 512]}
  - name: speech/wav2vec2/train/_safe_softmax
    op: custom
    call: torch.ops.aten._safe_softmax
    args: [{shape: 1x12x49x49}, -1]
  - name: speech/wav2vec2/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 1x49x12x64, strides: [37632, 64, 3136, 1]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: speech/wav2vec2/train/clone
    op: custom
    call: torch.clone
    args: [{shape: [768]}]
  - name: speech/wav2vec2/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 768x768}]
  - name: speech/wav2vec2/train/clone
    op: custom
    call: torch.clone
    args: [{shape: [3072]}]
  - name: speech/wav2vec2/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 3072x768}]
  - name: speech/wav2vec2/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 768x3072}]
  - name: speech/wav2vec2/train/log_softmax
    op: log_softmax
    params: {input: [49, 32]}
  - name: speech/wav2vec2/train/nll_loss_forward
    op: custom
    call: torch.ops.aten.nll_loss_forward
    args: [{shape: 49x32}, {shape: [49], dtype: int64, high: 32}, null, 1, -100]
  - name: speech/wav2vec2/train/nll_loss_backward
    op: custom
    call: torch.ops.aten.nll_loss_backward
    args: [{shape: []}, {shape: 49x32}, {shape: [49], dtype: int64, high: 32}, null, 1, -100, {shape: []}]
  - name: speech/wav2vec2/train/_log_softmax_backward_data
    op: custom
    call: torch.ops.aten._log_softmax_backward_data
    args: [{shape: 49x32}, {shape: 49x32}, 1, torch.float32]
  - name: speech/wav2vec2/train/sum
    op: sum
    params: {input: [49, 32], dim: [0], keepdim: true}
  - name: speech/wav2vec2/train/sum
    op: sum
    params: {input: [13, 768], dim: [0], keepdim: true}
  - name: speech/wav2vec2/train/_softmax_backward_data
    op: custom
    call: torch.ops.aten._softmax_backward_data
    args: [{shape: 1x12x49x49}, {shape: 1x12x49x49}, -1, torch.float32]
  - name: speech/wav2vec2/train/gelu_backward
    op: custom
    call: torch.ops.aten.gelu_backward
    args: [{shape: 1x768x49, strides: [37632, 1, 768]}, {shape: 1x768x49, strides: [38400, 50, 1]}]
  - name: speech/wav2vec2/train/gelu_backward
    op: custom
    call: torch.ops.aten.gelu_backward
    args: [{shape: 1x512x49, strides: [25088, 1, 512]}, {shape: 1x512x49}]
  - name: speech/wav2vec2/train/gelu_backward
    op: custom
    call: torch.ops.aten.gelu_backward
    args: [{shape: 1x512x99}, {shape: 1x512x99}]
  - name: speech/wav2vec2/train/gelu_backward
    op: custom
    call: torch.ops.aten.gelu_backward
    args: [{shape: 1x512x199}, {shape: 1x512x199}]
  - name: speech/wav2vec2/train/gelu_backward
    op: custom
    call: torch.ops.aten.gelu_backward
    args: [{shape: 1x512x399}, {shape: 1x512x399}]
  - name: speech/wav2vec2/train/gelu_backward
    op: custom
    call: torch.ops.aten.gelu_backward
    args: [{shape: 1x512x799}, {shape: 1x512x799}]
  - name: speech/wav2vec2/train/gelu_backward
    op: custom
    call: torch.ops.aten.gelu_backward
    args: [{shape: 1x512x1599}, {shape: 1x512x1599}]
  - name: speech/wav2vec2/train/slice_backward
    op: custom
    call: torch.ops.aten.slice_backward
    args: [{shape: 1x768x49, strides: [37632, 1, 768]}, [1, 768, 50], 2, 0, -1, 1]
  - name: speech/wav2vec2/train/index_put
    op: custom
    call: torch.index_put
    args: [{shape: 1x49x768}, [{shape: 1x49, dtype: bool}], {shape: [768]}]
  - name: speech/wav2vec2/train/index
    op: custom
    call: torch.ops.aten.index
    args: [{shape: 1x49x768}, [{shape: 1x49, dtype: bool}]]
  - name: speech/wav2vec2/train/native_layer_norm_backward
    op: custom
    call: torch.ops.aten.native_layer_norm_backward
    args: [{shape: 1x49x512}, {shape: 1x49x512, strides: [25088, 1, 49]}, [512], {shape: 1x49x1},
      {shape: 1x49x1}, {shape: [512]}, {shape: [512]}, [true, true, true]]
  - name: speech/wav2vec2/train/convolution_backward
    op: custom
    call: torch.ops.aten.convolution_backward
    args: [{shape: 1x512x49, strides: [25088, 1, 512]}, {shape: 1x512x99}, {shape: 512x512x2}, [0], [2], [0],
      [1], false, [0], 1, [true, true, false]]
  - name: speech/wav2vec2/train/convolution_backward
    op: custom
    call: torch.ops.aten.convolution_backward
    args: [{shape: 1x512x99}, {shape: 1x512x199}, {shape: 512x512x2}, [0], [2], [0], [1], false, [0], 1,
      [true, true, false]]
  - name: speech/wav2vec2/train/convolution_backward
    op: custom
    call: torch.ops.aten.convolution_backward
    args: [{shape: 1x512x199}, {shape: 1x512x399}, {shape: 512x512x3}, [0], [2], [0], [1], false, [0], 1,
      [true, true, false]]
  - name: speech/wav2vec2/train/convolution_backward
    op: custom
    call: torch.ops.aten.convolution_backward
    args: [{shape: 1x512x399}, {shape: 1x512x799}, {shape: 512x512x3}, [0], [2], [0], [1], false, [0], 1,
      [true, true, false]]
  - name: speech/wav2vec2/train/convolution_backward
    op: custom
    call: torch.ops.aten.convolution_backward
    args: [{shape: 1x512x799}, {shape: 1x512x1599}, {shape: 512x512x3}, [0], [2], [0], [1], false, [0], 1,
      [true, true, false]]
  - name: speech/wav2vec2/train/convolution_backward
    op: custom
    call: torch.ops.aten.convolution_backward
    args: [{shape: 1x512x3199}, {shape: 1x1x16000}, {shape: 512x1x10}, [0], [5], [0], [1], false, [0], 1,
      [false, true, false]]
  - name: speech/wav2vec2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 512x1x10}, 0.99999]
  - name: speech/wav2vec2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 512x1x10}, 0.999]
  - name: speech/wav2vec2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 512x512x3}, 0.99999]
  - name: speech/wav2vec2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 512x512x3}, 0.999]
  - name: speech/wav2vec2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 512x512x2}, 0.99999]
  - name: speech/wav2vec2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 512x512x2}, 0.999]
  - name: speech/wav2vec2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 768x512}, 0.999]
  - name: speech/wav2vec2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 1x1x128}, 0.99999]
  - name: speech/wav2vec2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 1x1x128}, 0.999]
  - name: speech/wav2vec2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 32x768}, 0.99999]
  - name: speech/wav2vec2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 32x768}, 0.999]
  - name: speech/wav2vec2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: [32]}, 0.999]
  - name: speech/wav2vec2/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 512x1x10}, {shape: 512x1x10}, 0.09999999999999998]
  - name: speech/wav2vec2/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 512x512x3}, {shape: 512x512x3}, 0.09999999999999998]
  - name: speech/wav2vec2/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 512x512x2}, {shape: 512x512x2}, 0.09999999999999998]
  - name: speech/wav2vec2/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 768x512}, {shape: 768x512}, 0.09999999999999998]
  - name: speech/wav2vec2/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 1x1x128}, {shape: 1x1x128}, 0.09999999999999998]
  - name: speech/wav2vec2/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 32x768}, {shape: 32x768}, 0.09999999999999998]
  - name: speech/wav2vec2/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: [32]}, {shape: [32]}, 0.09999999999999998]
  - name: speech/wav2vec2/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: 512x1x10}, {shape: 512x1x10}, {shape: 512x1x10}]
    kwargs: {value: 0.0010000000000000009}
  - name: speech/wav2vec2/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: 512x512x3}, {shape: 512x512x3}, {shape: 512x512x3}]
    kwargs: {value: 0.0010000000000000009}
  - name: speech/wav2vec2/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: 512x512x2}, {shape: 512x512x2}, {shape: 512x512x2}]
    kwargs: {value: 0.0010000000000000009}
  - name: speech/wav2vec2/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: 768x512}, {shape: 768x512}, {shape: 768x512}]
    kwargs: {value: 0.0010000000000000009}
  - name: speech/wav2vec2/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: 1x1x128}, {shape: 1x1x128}, {shape: 1x1x128}]
    kwargs: {value: 0.0010000000000000009}
  - name: speech/wav2vec2/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: 32x768}, {shape: 32x768}, {shape: 32x768}]
    kwargs: {value: 0.0010000000000000009}
  - name: speech/wav2vec2/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: [32]}, {shape: [32]}, {shape: [32]}]
    kwargs: {value: 0.0010000000000000009}
  - name: speech/wav2vec2/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 512x1x10}]
  - name: speech/wav2vec2/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 512x512x3}]
  - name: speech/wav2vec2/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 512x512x2}]
  - name: speech/wav2vec2/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 768x512}]
  - name: speech/wav2vec2/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 1x1x128}]
  - name: speech/wav2vec2/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 32x768}]
  - name: speech/wav2vec2/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: [32]}]
  - name: speech/wav2vec2/train/div
    op: custom
    call: torch.div
    args: [{shape: 512x1x10}, 0.04471017781221601]
  - name: speech/wav2vec2/train/div
    op: custom
    call: torch.div
    args: [{shape: 512x512x3}, 0.04471017781221601]
  - name: speech/wav2vec2/train/div
    op: custom
    call: torch.div
    args: [{shape: 512x512x2}, 0.04471017781221601]
  - name: speech/wav2vec2/train/div
    op: custom
    call: torch.div
    args: [{shape: 768x512}, 0.04471017781221601]
  - name: speech/wav2vec2/train/div
    op: custom
    call: torch.div
    args: [{shape: 1x1x128}, 0.04471017781221601]
  - name: speech/wav2vec2/train/div
    op: custom
    call: torch.div
    args: [{shape: 768x768}, 0.031622776601683805]
  - name: speech/wav2vec2/train/div
    op: custom
    call: torch.div
    args: [{shape: [768]}, 0.031622776601683805]
  - name: speech/wav2vec2/train/div
    op: custom
    call: torch.div
    args: [{shape: 3072x768}, 0.031622776601683805]
  - name: speech/wav2vec2/train/div
    op: custom
    call: torch.div
    args: [{shape: [3072]}, 0.031622776601683805]
  - name: speech/wav2vec2/train/div
    op: custom
    call: torch.div
    args: [{shape: 768x3072}, 0.031622776601683805]
  - name: speech/wav2vec2/train/div
    op: custom
    call: torch.div
    args: [{shape: 32x768}, 0.04471017781221601]
  - name: speech/wav2vec2/train/div
    op: custom
    call: torch.div
    args: [{shape: [32]}, 0.04471017781221601]
  - name: speech/wav2vec2/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 512x1x10}, 1e-08]
  - name: speech/wav2vec2/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 512x512x3}, 1e-08]
  - name: speech/wav2vec2/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 512x512x2}, 1e-08]
  - name: speech/wav2vec2/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 768x512}, 1e-08]
  - name: speech/wav2vec2/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 1x1x128}, 1e-08]
  - name: speech/wav2vec2/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 32x768}, 1e-08]
  - name: speech/wav2vec2/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: [32]}, 1e-08]
  - name: speech/wav2vec2/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: 512x1x10}, {shape: 512x1x10}, {shape: 512x1x10}]
    kwargs: {value: -0.005263157894736844}
  - name: speech/wav2vec2/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: 512x512x3}, {shape: 512x512x3}, {shape: 512x512x3}]
    kwargs: {value: -0.005263157894736844}
  - name: speech/wav2vec2/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: 512x512x2}, {shape: 512x512x2}, {shape: 512x512x2}]
    kwargs: {value: -0.005263157894736844}
  - name: speech/wav2vec2/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: 768x512}, {shape: 768x512}, {shape: 768x512}]
    kwargs: {value: -0.005263157894736844}
  - name: speech/wav2vec2/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: 1x1x128}, {shape: 1x1x128}, {shape: 1x1x128}]
    kwargs: {value: -0.005263157894736844}
  - name: speech/wav2vec2/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: 768x768}, {shape: 768x768}, {shape: 768x768}]
    kwargs: {value: -0.010000000000000002}
  - name: speech/wav2vec2/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: [768]}, {shape: [768]}, {shape: [768]}]
    kwargs: {value: -0.010000000000000002}
  - name: speech/wav2vec2/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: [3072]}, {shape: [3072]}, {shape: [3072]}]
    kwargs: {value: -0.010000000000000002}
  - name: speech/wav2vec2/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: 32x768}, {shape: 32x768}, {shape: 32x768}]
    kwargs: {value: -0.005263157894736844}
  - name: speech/wav2vec2/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: [32]}, {shape: [32]}, {shape: [32]}]
    kwargs: {value: -0.005263157894736844}

  # distilbert/distilgpt2, prefill, on 1,128
  - name: decoder/gpt2/prefill/embedding
    op: embedding
    params: {input: [1, 128], num_embeddings: 1024, embedding_dim: 768}
  - name: decoder/gpt2/prefill/layer_norm
    op: layer_norm
    params: {input: [1, 128, 768]}
  - name: decoder/gpt2/prefill/addmm
    op: custom
    call: torch.addmm
    args: [{shape: [2304]}, {shape: 128x768}, {shape: 768x2304}]
  - name: decoder/gpt2/prefill/addmm
    op: custom
    call: torch.addmm
    args: [{shape: [768]}, {shape: 128x768}, {shape: 768x768}]
  - name: decoder/gpt2/prefill/addmm
    op: custom
    call: torch.addmm
    args: [{shape: [3072]}, {shape: 128x768}, {shape: 768x3072}]
  - name: decoder/gpt2/prefill/addmm
    op: custom
    call: torch.addmm
    args: [{shape: [768]}, {shape: 128x3072}, {shape: 3072x768}]
  - name: decoder/gpt2/prefill/cat
    op: custom
    call: torch.cat
    args: [[{shape: [0]}, {shape: 1x12x128x64, strides: [294912, 64, 2304, 1]}], -2]
  - name: decoder/gpt2/prefill/attention
    op: attention
    params: {input: {shape: [1, 12, 128, 64], strides: [294912, 64, 2304, 1]}, is_causal: true}
  - name: decoder/gpt2/prefill/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x128x3072}, 0.5]
  - name: decoder/gpt2/prefill/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x128x3072}, 0.044715]
  - name: decoder/gpt2/prefill/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x128x3072}, 0.7978845608028654]
  - name: decoder/gpt2/prefill/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x128x3072}, {shape: 1x128x3072}]
  - name: decoder/gpt2/prefill/pow
    op: custom
    call: torch.pow
    args: [{shape: 1x128x3072}, 3.0]
  - name: decoder/gpt2/prefill/add
    op: add
    params: {input: [1, 128, 3072]}
    backend: [dense, mkldnn]
  - name: decoder/gpt2/prefill/add
    op: custom
    call: torch.add
    args: [{shape: 1x128x3072}, 1.0]
  - name: decoder/gpt2/prefill/tanh
    op: custom
    call: torch.tanh
    args: [{shape: 1x128x3072}]
    backend: [dense, mkldnn]

  # distilbert/distilgpt2, decode, on 2,128
  - name: decoder/gpt2/decode/embedding
    op: embedding
    params: {input: [1, 1], num_embeddings: 1024, embedding_dim: 768}
  - name: decoder/gpt2/decode/add
    op: custom
    call: torch.add
    args: [{shape: 2x1x768}, {shape: 1x1x768}]
  - name: decoder/gpt2/decode/add
    op: add
    params: {input: [2, 1, 768]}
    backend: [dense, mkldnn]
  - name: decoder/gpt2/decode/add
    op: add
    params: {input: [2, 1, 3072]}
    backend: [dense, mkldnn]
  - name: decoder/gpt2/decode/add
    op: custom
    call: torch.add
    args: [{shape: 2x1x3072}, 1.0]
  - name: decoder/gpt2/decode/layer_norm
    op: layer_norm
    params: {input: [2, 1, 768]}
  - name: decoder/gpt2/decode/addmm
    op: custom
    call: torch.addmm
    args: [{shape: [2304]}, {shape: 2x768}, {shape: 768x2304}]
  - name: decoder/gpt2/decode/addmm
    op: custom
    call: torch.addmm
    args: [{shape: [768]}, {shape: 2x768}, {shape: 768x768}]
  - name: decoder/gpt2/decode/addmm
    op: custom
    call: torch.addmm
    args: [{shape: [3072]}, {shape: 2x768}, {shape: 768x3072}]
  - name: decoder/gpt2/decode/addmm
    op: custom
    call: torch.addmm
    args: [{shape: [768]}, {shape: 2x3072}, {shape: 3072x768}]
  - name: decoder/gpt2/decode/cat
    op: custom
    call: torch.cat
    args: [[{shape: 2x12x127x64}, {shape: 2x12x1x64, strides: [2304, 64, 768, 1]}], -2]
  - name: decoder/gpt2/decode/attention
    op: attention
    params: {input: {shape: [2, 12, 1, 64], strides: [2304, 64, 768, 1]}, key_length: 128}
  - name: decoder/gpt2/decode/mul
    op: custom
    call: torch.mul
    args: [{shape: 2x1x3072}, 0.5]
  - name: decoder/gpt2/decode/mul
    op: custom
    call: torch.mul
    args: [{shape: 2x1x3072}, 0.044715]
  - name: decoder/gpt2/decode/mul
    op: custom
    call: torch.mul
    args: [{shape: 2x1x3072}, 0.7978845608028654]
  - name: decoder/gpt2/decode/mul
    op: custom
    call: torch.mul
    args: [{shape: 2x1x3072}, {shape: 2x1x3072}]
  - name: decoder/gpt2/decode/pow
    op: custom
    call: torch.pow
    args: [{shape: 2x1x3072}, 3.0]
  - name: decoder/gpt2/decode/tanh
    op: custom
    call: torch.tanh
    args: [{shape: 2x1x3072}]
    backend: [dense, mkldnn]

  # distilbert/distilgpt2, train, on 1,128
  - name: decoder/gpt2/train/bernoulli_
    op: custom
    call: torch.Tensor.bernoulli_
    args: [{shape: 1x128x768}, 0.9]
  - name: decoder/gpt2/train/div_
    op: custom
    call: torch.Tensor.div_
    args: [{shape: 1x128x768}, 0.9]
  - name: decoder/gpt2/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x128x768}, {shape: 1x128x768}]
  - name: decoder/gpt2/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x12x128x64, strides: [294912, 64, 2304, 1]}, 0.3535533905932738]
  - name: decoder/gpt2/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x12x64x128, strides: [294912, 64, 1, 2304]}, 0.3535533905932738]
  - name: decoder/gpt2/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x128x3072}, 3.0]
  - name: decoder/gpt2/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x12x64x128}, 0.3535533905932738]
  - name: decoder/gpt2/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x12x128x64}, 0.3535533905932738]
  - name: decoder/gpt2/train/where
    op: custom
    call: torch.where
    args: [{shape: 128x128, dtype: bool}, {shape: []}, {shape: []}]
  - name: decoder/gpt2/train/matmul
    op: matmul
    params: {input: {shape: [12, 128, 64], strides: [64, 768, 1]}, other: {shape: [12, 64, 128], strides: [64, 1, 768]}}
  - name: decoder/gpt2/train/matmul
    op: matmul
    params: {input: [12, 128, 128], other: {shape: [12, 128, 64], strides: [64, 2304, 1]}}
  - name: decoder/gpt2/train/matmul
    op: matmul
    params: {input: [128, 768], other: {shape: [768, 3072], strides: [1, 768]}}
  - name: decoder/gpt2/train/matmul
    op: matmul
    params: {input: [128, 3072], other: {shape: [3072, 768], strides: [1, 3072]}}
  - name: decoder/gpt2/train/matmul
    op: matmul
    params: {input: [128, 768], other: {shape: [768, 768], strides: [1, 768]}}
  - name: decoder/gpt2/train/matmul
    op: matmul
    params: {input: {shape: [12, 128, 128], strides: [16384, 1, 128]}, other: {shape: [12, 128, 64], strides: [64, 768, 1]}}
  - name: decoder/gpt2/train/matmul
    op: matmul
    params: {input: {shape: [12, 128, 64], strides: [64, 768, 1]}, other: {shape: [12, 64, 128], strides: [64, 1, 2304]}}
  - name: decoder/gpt2/train/matmul
    op: matmul
    params: {input: {shape: [12, 64, 128], strides: [64, 1, 768]}, other: [12, 128, 128]}
  - name: decoder/gpt2/train/matmul
    op: matmul
    params: {input: [12, 128, 128], other: {shape: [12, 128, 64], strides: [64, 768, 1]}}
  - name: decoder/gpt2/train/matmul
    op: matmul
    params: {input: [128, 2304], other: {shape: [2304, 768], strides: [1, 2304]}}
  - name: decoder/gpt2/train/matmul
    op: matmul
    params: {input: {shape: [768, 128], strides: [1, 768]}, other: [128, 2304]}
  - name: decoder/gpt2/train/add
    op: custom
    call: torch.add
    args: [{shape: 1x12x128x128}, {shape: 128x128}]
  - name: decoder/gpt2/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 1x128x12x64, strides: [98304, 64, 8192, 1]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: decoder/gpt2/train/native_layer_norm_backward
    op: custom
    call: torch.ops.aten.native_layer_norm_backward
    args: [{shape: 1x128x768}, {shape: 1x128x768}, [768], {shape: 1x128x1}, {shape: 1x128x1}, {shape: [768]},
      {shape: [768]}, [true, true, true]]
  - name: decoder/gpt2/train/tanh_backward
    op: custom
    call: torch.ops.aten.tanh_backward
    args: [{shape: 1x128x3072}, {shape: 1x128x3072}]
  - name: decoder/gpt2/train/pow
    op: custom
    call: torch.pow
    args: [{shape: 1x128x3072}, 2.0]
  - name: decoder/gpt2/train/cat
    op: custom
    call: torch.cat
    args: [[{shape: 1x128x768}, {shape: 1x128x768, strides: [128, 1, 128]}, {shape: 1x128x768}], 2]
  - name: decoder/gpt2/train/sum
    op: sum
    params: {input: [128, 2304], dim: [0], keepdim: true}
  - name: decoder/gpt2/train/embedding_dense_backward
    op: custom
    call: torch.ops.aten.embedding_dense_backward
    args: [{shape: 1x128x768}, {shape: 1x128, dtype: int64, high: 128}, 1024, -1, false]
  - name: decoder/gpt2/train/embedding_dense_backward
    op: custom
    call: torch.ops.aten.embedding_dense_backward
    args: [{shape: 1x128x768}, {shape: 1x128, dtype: int64, high: 48723}, 50257, -1, false]
  - name: decoder/gpt2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 1024x768}, 0.99999]
  - name: decoder/gpt2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 1024x768}, 0.999]
  - name: decoder/gpt2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 768x2304}, 0.99999]
  - name: decoder/gpt2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 768x2304}, 0.999]
  - name: decoder/gpt2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: [2304]}, 0.99999]
  - name: decoder/gpt2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: [2304]}, 0.999]
  - name: decoder/gpt2/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 1024x768}, {shape: 1024x768}, 0.09999999999999998]
  - name: decoder/gpt2/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: [2304]}, {shape: [2304]}, 0.09999999999999998]
  - name: decoder/gpt2/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: 1024x768}, {shape: 1024x768}, {shape: 1024x768}]
    kwargs: {value: 0.0010000000000000009}
  - name: decoder/gpt2/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: [2304]}, {shape: [2304]}, {shape: [2304]}]
    kwargs: {value: 0.0010000000000000009}
  - name: decoder/gpt2/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 1024x768}]
  - name: decoder/gpt2/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 768x2304}]
  - name: decoder/gpt2/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: [2304]}]
  - name: decoder/gpt2/train/div
    op: custom
    call: torch.div
    args: [{shape: 1024x768}, 0.04471017781221601]
  - name: decoder/gpt2/train/div
    op: custom
    call: torch.div
    args: [{shape: 768x2304}, 0.04471017781221601]
  - name: decoder/gpt2/train/div
    op: custom
    call: torch.div
    args: [{shape: [2304]}, 0.04471017781221601]
  - name: decoder/gpt2/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 1024x768}, 1e-08]
  - name: decoder/gpt2/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 768x2304}, 1e-08]
  - name: decoder/gpt2/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: [2304]}, 1e-08]
  - name: decoder/gpt2/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: 1024x768}, {shape: 1024x768}, {shape: 1024x768}]
    kwargs: {value: -0.005263157894736844}
  - name: decoder/gpt2/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: [2304]}, {shape: [2304]}, {shape: [2304]}]
    kwargs: {value: -0.005263157894736844}

  # HuggingFaceTB/SmolLM2-135M-Instruct, prefill, on 1,128
  - name: decoder/smollm2/prefill/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x128x1}, {shape: [32]}]
  - name: decoder/smollm2/prefill/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x128x64}, 1.0]
  - name: decoder/smollm2/prefill/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x128x576}, {shape: 1x128x1}]
  - name: decoder/smollm2/prefill/mul
    op: custom
    call: torch.mul
    args: [{shape: [576]}, {shape: 1x128x576}]
  - name: decoder/smollm2/prefill/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x9x128x64, strides: [73728, 64, 576, 1]}, {shape: 1x1x128x64}]
  - name: decoder/smollm2/prefill/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x9x128x64}, {shape: 1x1x128x64}]
  - name: decoder/smollm2/prefill/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x3x128x64, strides: [24576, 64, 192, 1]}, {shape: 1x1x128x64}]
  - name: decoder/smollm2/prefill/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x3x128x64}, {shape: 1x1x128x64}]
  - name: decoder/smollm2/prefill/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x128x1536}, {shape: 1x128x1536}]
  - name: decoder/smollm2/prefill/cat
    op: custom
    call: torch.cat
    args: [[{shape: 1x128x32}, {shape: 1x128x32}], -1]
  - name: decoder/smollm2/prefill/cat
    op: custom
    call: torch.cat
    args: [[{shape: 1x9x128x32, strides: [36864, 32, 288, 1]}, {shape: 1x9x128x32, strides: [73728, 64, 576, 1]}],
      -1]
  - name: decoder/smollm2/prefill/cat
    op: custom
    call: torch.cat
    args: [[{shape: 1x3x128x32, strides: [12288, 32, 96, 1]}, {shape: 1x3x128x32, strides: [24576, 64, 192, 1]}],
      -1]
  - name: decoder/smollm2/prefill/cat
    op: custom
    call: torch.cat
    args: [[{shape: [0]}, {shape: 1x3x128x64, strides: [24576, 64, 192, 1]}], -2]
  - name: decoder/smollm2/prefill/cos
    op: custom
    call: torch.cos
    args: [{shape: 1x128x64}]
  - name: decoder/smollm2/prefill/sin
    op: custom
    call: torch.sin
    args: [{shape: 1x128x64}]
  - name: decoder/smollm2/prefill/pow
    op: custom
    call: torch.pow
    args: [{shape: 1x128x576}, 2]
  - name: decoder/smollm2/prefill/mean
    op: mean
    params: {input: [1, 128, 576], dim: [-1], keepdim: true}
  - name: decoder/smollm2/prefill/add
    op: custom
    call: torch.add
    args: [{shape: 1x128x1}, 1e-05]
  - name: decoder/smollm2/prefill/add
    op: custom
    call: torch.add
    args: [{shape: 1x9x128x64, strides: [73728, 64, 576, 1]}, {shape: 1x9x128x64}]
  - name: decoder/smollm2/prefill/add
    op: custom
    call: torch.add
    args: [{shape: 1x3x128x64, strides: [24576, 64, 192, 1]}, {shape: 1x3x128x64}]
  - name: decoder/smollm2/prefill/add
    op: add
    params: {input: [1, 128, 576]}
    backend: [dense, mkldnn]
  - name: decoder/smollm2/prefill/linear
    op: linear
    params: {input: [1, 128, 576], out_features: 576, bias: false}
    backend: [dense, mkldnn]
  - name: decoder/smollm2/prefill/linear
    op: linear
    params: {input: [1, 128, 576], out_features: 192, bias: false}
    backend: [dense, mkldnn]
  - name: decoder/smollm2/prefill/linear
    op: linear
    params: {input: [1, 128, 576], out_features: 1536, bias: false}
    backend: [dense, mkldnn]
  - name: decoder/smollm2/prefill/linear
    op: linear
    params: {input: [1, 128, 1536], out_features: 576, bias: false}
    backend: [dense, mkldnn]
  - name: decoder/smollm2/prefill/neg
    op: custom
    call: torch.neg
    args: [{shape: 1x9x128x32, strides: [73728, 64, 576, 1]}]
  - name: decoder/smollm2/prefill/neg
    op: custom
    call: torch.neg
    args: [{shape: 1x3x128x32, strides: [24576, 64, 192, 1]}]
  - name: decoder/smollm2/prefill/attention
    op: attention
    params: {input: {shape: [1, 9, 128, 64], strides: [73728, 64, 576, 1]}, kv_heads: 3, is_causal: true}
  - name: decoder/smollm2/prefill/silu
    op: silu
    params: {input: [1, 128, 1536]}

  # HuggingFaceTB/SmolLM2-135M-Instruct, decode, on 1,128
  - name: decoder/smollm2/decode/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x1x1}, {shape: [32]}]
  - name: decoder/smollm2/decode/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x1x64}, 1.0]
  - name: decoder/smollm2/decode/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x1x576}, {shape: 1x1x1}]
  - name: decoder/smollm2/decode/mul
    op: custom
    call: torch.mul
    args: [{shape: [576]}, {shape: 1x1x576}]
  - name: decoder/smollm2/decode/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x9x1x64}, {shape: 1x1x1x64}]
  - name: decoder/smollm2/decode/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x3x1x64}, {shape: 1x1x1x64}]
  - name: decoder/smollm2/decode/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x1x1536}, {shape: 1x1x1536}]
  - name: decoder/smollm2/decode/cat
    op: custom
    call: torch.cat
    args: [[{shape: 1x1x32}, {shape: 1x1x32}], -1]
  - name: decoder/smollm2/decode/cat
    op: custom
    call: torch.cat
    args: [[{shape: 1x9x1x32}, {shape: 1x9x1x32, strides: [576, 64, 576, 1]}], -1]
  - name: decoder/smollm2/decode/cat
    op: custom
    call: torch.cat
    args: [[{shape: 1x3x1x32}, {shape: 1x3x1x32, strides: [192, 64, 192, 1]}], -1]
  - name: decoder/smollm2/decode/cat
    op: custom
    call: torch.cat
    args: [[{shape: 1x3x127x64}, {shape: 1x3x1x64}], -2]
  - name: decoder/smollm2/decode/cos
    op: custom
    call: torch.cos
    args: [{shape: 1x1x64}]
  - name: decoder/smollm2/decode/sin
    op: custom
    call: torch.sin
    args: [{shape: 1x1x64}]
  - name: decoder/smollm2/decode/pow
    op: custom
    call: torch.pow
    args: [{shape: 1x1x576}, 2]
  - name: decoder/smollm2/decode/mean
    op: mean
    params: {input: [1, 1, 576], dim: [-1], keepdim: true}
  - name: decoder/smollm2/decode/add
    op: custom
    call: torch.add
    args: [{shape: 1x1x1}, 1e-05]
  - name: decoder/smollm2/decode/add
    op: add
    params: {input: [1, 9, 1, 64]}
    backend: [dense, mkldnn]
  - name: decoder/smollm2/decode/add
    op: add
    params: {input: [1, 3, 1, 64]}
    backend: [dense, mkldnn]
  - name: decoder/smollm2/decode/add
    op: add
    params: {input: [1, 1, 576]}
    backend: [dense, mkldnn]
  - name: decoder/smollm2/decode/linear
    op: linear
    params: {input: [1, 1, 576], out_features: 576, bias: false}
    backend: [dense, mkldnn]
  - name: decoder/smollm2/decode/linear
    op: linear
    params: {input: [1, 1, 576], out_features: 192, bias: false}
    backend: [dense, mkldnn]
  - name: decoder/smollm2/decode/linear
    op: linear
    params: {input: [1, 1, 576], out_features: 1536, bias: false}
    backend: [dense, mkldnn]
  - name: decoder/smollm2/decode/linear
    op: linear
    params: {input: [1, 1, 1536], out_features: 576, bias: false}
    backend: [dense, mkldnn]
  - name: decoder/smollm2/decode/neg
    op: custom
    call: torch.neg
    args: [{shape: 1x9x1x32, strides: [576, 64, 576, 1]}]
  - name: decoder/smollm2/decode/neg
    op: custom
    call: torch.neg
    args: [{shape: 1x3x1x32, strides: [192, 64, 192, 1]}]
  - name: decoder/smollm2/decode/attention
    op: attention
    params: {input: [1, 9, 1, 64], key_length: 128, kv_heads: 3}
  - name: decoder/smollm2/decode/silu
    op: silu
    params: {input: [1, 1, 1536]}

  # HuggingFaceTB/SmolLM2-135M-Instruct, train, on 1,128
  - name: decoder/smollm2/train/matmul
    op: matmul
    params: {input: [128, 576], other: {shape: [576, 576], strides: [1, 576]}}
  - name: decoder/smollm2/train/matmul
    op: matmul
    params: {input: [128, 576], other: {shape: [576, 192], strides: [1, 576]}}
  - name: decoder/smollm2/train/matmul
    op: matmul
    params: {input: [128, 576], other: {shape: [576, 1536], strides: [1, 576]}}
  - name: decoder/smollm2/train/matmul
    op: matmul
    params: {input: [128, 1536], other: {shape: [1536, 576], strides: [1, 1536]}}
  - name: decoder/smollm2/train/matmul
    op: matmul
    params: {input: {shape: [576, 128], strides: [1, 576]}, other: [128, 1536]}
  - name: decoder/smollm2/train/matmul
    op: matmul
    params: {input: [128, 576], other: [576, 1536]}
  - name: decoder/smollm2/train/matmul
    op: matmul
    params: {input: {shape: [1536, 128], strides: [1, 1536]}, other: [128, 576]}
  - name: decoder/smollm2/train/matmul
    op: matmul
    params: {input: [128, 1536], other: [1536, 576]}
  - name: decoder/smollm2/train/matmul
    op: matmul
    params: {input: {shape: [576, 128], strides: [1, 576]}, other: [128, 576]}
  - name: decoder/smollm2/train/matmul
    op: matmul
    params: {input: [128, 576], other: [576, 576]}
  - name: decoder/smollm2/train/matmul
    op: matmul
    params: {input: {shape: [192, 128], strides: [1, 192]}, other: [128, 576]}
  - name: decoder/smollm2/train/matmul
    op: matmul
    params: {input: [128, 192], other: [192, 576]}
  - name: decoder/smollm2/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x128x576}, {shape: [576]}]
  - name: decoder/smollm2/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x128x576}, {shape: 1x128x576}]
  - name: decoder/smollm2/train/mul
    op: custom
    call: torch.mul
    args: [{shape: 1x128x576}, 2.0]
  - name: decoder/smollm2/train/sum
    op: sum
    params: {input: [1, 128, 576], dim: [0, 1], keepdim: true}
  - name: decoder/smollm2/train/sum
    op: sum
    params: {input: [1, 128, 576], dim: [2], keepdim: true}
  - name: decoder/smollm2/train/div
    op: custom
    call: torch.div
    args: [{shape: 1x128x576, strides: [128, 1, 0]}, 576]
  - name: decoder/smollm2/train/div
    op: custom
    call: torch.div
    args: [{shape: 576x576}, 0.04471017781221601]
  - name: decoder/smollm2/train/div
    op: custom
    call: torch.div
    args: [{shape: 192x576}, 0.04471017781221601]
  - name: decoder/smollm2/train/div
    op: custom
    call: torch.div
    args: [{shape: 1536x576}, 0.04471017781221601]
  - name: decoder/smollm2/train/div
    op: custom
    call: torch.div
    args: [{shape: 576x1536}, 0.04471017781221601]
  - name: decoder/smollm2/train/div
    op: custom
    call: torch.div
    args: [{shape: [576]}, 0.04471017781221601]
  - name: decoder/smollm2/train/pow
    op: custom
    call: torch.pow
    args: [{shape: 1x128x576}, 1.0]
  - name: decoder/smollm2/train/silu_backward
    op: custom
    call: torch.ops.aten.silu_backward
    args: [{shape: 1x128x1536}, {shape: 1x128x1536}]
  - name: decoder/smollm2/train/_scaled_dot_product_flash_attention_for_cpu_backward
    op: custom
    call: torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward
    args: [{shape: 1x9x128x64, strides: [576, 64, 576, 1]}, {shape: 1x9x128x64, strides: [73728, 64, 576, 1]},
      {shape: 1x3x128x64, strides: [24576, 64, 192, 1]}, {shape: 1x3x128x64, strides: [24576, 64, 192, 1]},
      {shape: 1x9x128x64, strides: [73728, 64, 576, 1]}, {shape: 1x9x128, strides: [1152, 1, 9]}, 0.0, true]
    kwargs: {attn_mask: null, scale: 0.125}
  - name: decoder/smollm2/train/slice_backward
    op: custom
    call: torch.ops.aten.slice_backward
    args: [{shape: 1x3x128x32, strides: [12288, 32, 96, 1]}, [1, 3, 128, 64], 3, 32, 9223372036854775807, 1]
  - name: decoder/smollm2/train/slice_backward
    op: custom
    call: torch.ops.aten.slice_backward
    args: [{shape: 1x3x128x32, strides: [24576, 64, 192, 1]}, [1, 3, 128, 64], 3, 0, 32, 1]
  - name: decoder/smollm2/train/slice_backward
    op: custom
    call: torch.ops.aten.slice_backward
    args: [{shape: 1x9x128x32, strides: [36864, 32, 288, 1]}, [1, 9, 128, 64], 3, 32, 9223372036854775807, 1]
  - name: decoder/smollm2/train/slice_backward
    op: custom
    call: torch.ops.aten.slice_backward
    args: [{shape: 1x9x128x32, strides: [73728, 64, 576, 1]}, [1, 9, 128, 64], 3, 0, 32, 1]
  - name: decoder/smollm2/train/add
    op: add
    params: {input: [1, 3, 128, 64]}
    backend: [dense, mkldnn]
  - name: decoder/smollm2/train/add
    op: custom
    call: torch.add
    args: [{shape: 1x3x128x64}, {shape: 1x3x128x64, strides: [24576, 64, 192, 1]}]
  - name: decoder/smollm2/train/add
    op: add
    params: {input: [1, 9, 128, 64]}
    backend: [dense, mkldnn]
  - name: decoder/smollm2/train/add
    op: custom
    call: torch.add
    args: [{shape: 1x9x128x64}, {shape: 1x9x128x64, strides: [73728, 64, 576, 1]}]
  - name: decoder/smollm2/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 1x128x3x64, strides: [24576, 64, 8192, 1]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: decoder/smollm2/train/clone
    op: custom
    call: torch.clone
    args: [{shape: 1x128x9x64, strides: [73728, 64, 8192, 1]}]
    kwargs: {memory_format: torch.contiguous_format}
  - name: decoder/smollm2/train/embedding_dense_backward
    op: custom
    call: torch.ops.aten.embedding_dense_backward
    args: [{shape: 1x128x576}, {shape: 1x128, dtype: int64, high: 49122}, 49152, 2, false]
  - name: decoder/smollm2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 576x576}, 0.99999]
  - name: decoder/smollm2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 576x576}, 0.999]
  - name: decoder/smollm2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 192x576}, 0.99999]
  - name: decoder/smollm2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 192x576}, 0.999]
  - name: decoder/smollm2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 1536x576}, 0.99999]
  - name: decoder/smollm2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 1536x576}, 0.999]
  - name: decoder/smollm2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 576x1536}, 0.99999]
  - name: decoder/smollm2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: 576x1536}, 0.999]
  - name: decoder/smollm2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: [576]}, 0.99999]
  - name: decoder/smollm2/train/mul_
    op: custom
    call: torch.Tensor.mul_
    args: [{shape: [576]}, 0.999]
  - name: decoder/smollm2/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 576x576}, {shape: 576x576}, 0.09999999999999998]
  - name: decoder/smollm2/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 192x576}, {shape: 192x576}, 0.09999999999999998]
  - name: decoder/smollm2/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 1536x576}, {shape: 1536x576}, 0.09999999999999998]
  - name: decoder/smollm2/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: 576x1536}, {shape: 576x1536}, 0.09999999999999998]
  - name: decoder/smollm2/train/lerp_
    op: custom
    call: torch.Tensor.lerp_
    args: [{shape: [576]}, {shape: [576]}, 0.09999999999999998]
  - name: decoder/smollm2/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: 576x576}, {shape: 576x576}, {shape: 576x576}]
    kwargs: {value: 0.0010000000000000009}
  - name: decoder/smollm2/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: 192x576}, {shape: 192x576}, {shape: 192x576}]
    kwargs: {value: 0.0010000000000000009}
  - name: decoder/smollm2/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: 1536x576}, {shape: 1536x576}, {shape: 1536x576}]
    kwargs: {value: 0.0010000000000000009}
  - name: decoder/smollm2/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: 576x1536}, {shape: 576x1536}, {shape: 576x1536}]
    kwargs: {value: 0.0010000000000000009}
  - name: decoder/smollm2/train/addcmul_
    op: custom
    call: torch.Tensor.addcmul_
    args: [{shape: [576]}, {shape: [576]}, {shape: [576]}]
    kwargs: {value: 0.0010000000000000009}
  - name: decoder/smollm2/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 576x576}]
  - name: decoder/smollm2/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 192x576}]
  - name: decoder/smollm2/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 1536x576}]
  - name: decoder/smollm2/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: 576x1536}]
  - name: decoder/smollm2/train/sqrt
    op: custom
    call: torch.ops.aten.sqrt
    args: [{shape: [576]}]
  - name: decoder/smollm2/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 576x576}, 1e-08]
  - name: decoder/smollm2/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 192x576}, 1e-08]
  - name: decoder/smollm2/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 1536x576}, 1e-08]
  - name: decoder/smollm2/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: 576x1536}, 1e-08]
  - name: decoder/smollm2/train/add_
    op: custom
    call: torch.Tensor.add_
    args: [{shape: [576]}, 1e-08]
  - name: decoder/smollm2/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: 576x576}, {shape: 576x576}, {shape: 576x576}]
    kwargs: {value: -0.005263157894736844}
  - name: decoder/smollm2/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: 192x576}, {shape: 192x576}, {shape: 192x576}]
    kwargs: {value: -0.005263157894736844}
  - name: decoder/smollm2/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: 1536x576}, {shape: 1536x576}, {shape: 1536x576}]
    kwargs: {value: -0.005263157894736844}
  - name: decoder/smollm2/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: 576x1536}, {shape: 576x1536}, {shape: 576x1536}]
    kwargs: {value: -0.005263157894736844}
  - name: decoder/smollm2/train/addcdiv_
    op: custom
    call: torch.Tensor.addcdiv_
    args: [{shape: [576]}, {shape: [576]}, {shape: [576]}]
    kwargs: {value: -0.005263157894736844}
