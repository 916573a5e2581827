suite: resnet50
description: >-
  The distinct layers of ResNet-50 (v1.5, with the stride on the 3x3 convolution) for one 224x224 image.
  Each is named after the first module that has its shape.
defaults:
  backend: [dense, native, channels_last, mkldnn]
benchmarks:
  - name: conv1
    op: conv2d
    params: {input: [1, 3, 224, 224], out_channels: 64, kernel_size: 7, stride: 2, padding: 3, bias: false}
  - name: layer1.0.conv1
    op: conv2d
    params: {input: [1, 64, 56, 56], out_channels: 64, kernel_size: 1, bias: false}
  - name: layer1.0.conv2
    op: conv2d
    params: {input: [1, 64, 56, 56], out_channels: 64, kernel_size: 3, padding: 1, bias: false}
  - name: layer1.0.conv3
    op: conv2d
    params: {input: [1, 64, 56, 56], out_channels: 256, kernel_size: 1, bias: false}
  - name: layer1.1.conv1
    op: conv2d
    params: {input: [1, 256, 56, 56], out_channels: 64, kernel_size: 1, bias: false}
  - name: layer2.0.conv1
    op: conv2d
    params: {input: [1, 256, 56, 56], out_channels: 128, kernel_size: 1, bias: false}
  - name: layer2.0.conv2
    op: conv2d
    params: {input: [1, 128, 56, 56], out_channels: 128, kernel_size: 3, stride: 2, padding: 1, bias: false}
  - name: layer2.0.conv3
    op: conv2d
    params: {input: [1, 128, 28, 28], out_channels: 512, kernel_size: 1, bias: false}
  - name: layer2.0.downsample.0
    op: conv2d
    params: {input: [1, 256, 56, 56], out_channels: 512, kernel_size: 1, stride: 2, bias: false}
  - name: layer2.1.conv1
    op: conv2d
    params: {input: [1, 512, 28, 28], out_channels: 128, kernel_size: 1, bias: false}
  - name: layer2.1.conv2
    op: conv2d
    params: {input: [1, 128, 28, 28], out_channels: 128, kernel_size: 3, padding: 1, bias: false}
  - name: layer3.0.conv1
    op: conv2d
    params: {input: [1, 512, 28, 28], out_channels: 256, kernel_size: 1, bias: false}
  - name: layer3.0.conv2
    op: conv2d
    params: {input: [1, 256, 28, 28], out_channels: 256, kernel_size: 3, stride: 2, padding: 1, bias: false}
  - name: layer3.0.conv3
    op: conv2d
    params: {input: [1, 256, 14, 14], out_channels: 1024, kernel_size: 1, bias: false}
  - name: layer3.0.downsample.0
    op: conv2d
    params: {input: [1, 512, 28, 28], out_channels: 1024, kernel_size: 1, stride: 2, bias: false}
  - name: layer3.1.conv1
    op: conv2d
    params: {input: [1, 1024, 14, 14], out_channels: 256, kernel_size: 1, bias: false}
  - name: layer3.1.conv2
    op: conv2d
    params: {input: [1, 256, 14, 14], out_channels: 256, kernel_size: 3, padding: 1, bias: false}
  - name: layer4.0.conv1
    op: conv2d
    params: {input: [1, 1024, 14, 14], out_channels: 512, kernel_size: 1, bias: false}
  - name: layer4.0.conv2
    op: conv2d
    params: {input: [1, 512, 14, 14], out_channels: 512, kernel_size: 3, stride: 2, padding: 1, bias: false}
  - name: layer4.0.conv3
    op: conv2d
    params: {input: [1, 512, 7, 7], out_channels: 2048, kernel_size: 1, bias: false}
  - name: layer4.0.downsample.0
    op: conv2d
    params: {input: [1, 1024, 14, 14], out_channels: 2048, kernel_size: 1, stride: 2, bias: false}
  - name: layer4.1.conv1
    op: conv2d
    params: {input: [1, 2048, 7, 7], out_channels: 512, kernel_size: 1, bias: false}
  - name: layer4.1.conv2
    op: conv2d
    params: {input: [1, 512, 7, 7], out_channels: 512, kernel_size: 3, padding: 1, bias: false}

  - name: maxpool
    op: max_pool2d
    params: {input: [1, 64, 112, 112], kernel_size: 3, stride: 2, padding: 1}
    backend: &layouts [dense, channels_last, mkldnn]
  - name: avgpool
    op: adaptive_avg_pool2d
    params: {input: [1, 2048, 7, 7], output_size: 1}
    backend: *layouts

  - {name: bn1, op: batch_norm, params: {input: [1, 64, 112, 112]}, backend: *layouts}
  - {name: layer1.0.bn1, op: batch_norm, params: {input: [1, 64, 56, 56]}, backend: *layouts}
  - {name: layer1.0.bn3, op: batch_norm, params: {input: [1, 256, 56, 56]}, backend: *layouts}
  - {name: layer2.0.bn1, op: batch_norm, params: {input: [1, 128, 56, 56]}, backend: *layouts}
  - {name: layer2.0.bn2, op: batch_norm, params: {input: [1, 128, 28, 28]}, backend: *layouts}
  - {name: layer2.0.bn3, op: batch_norm, params: {input: [1, 512, 28, 28]}, backend: *layouts}
  - {name: layer3.0.bn1, op: batch_norm, params: {input: [1, 256, 28, 28]}, backend: *layouts}
  - {name: layer3.0.bn2, op: batch_norm, params: {input: [1, 256, 14, 14]}, backend: *layouts}
  - {name: layer3.0.bn3, op: batch_norm, params: {input: [1, 1024, 14, 14]}, backend: *layouts}
  - {name: layer4.0.bn1, op: batch_norm, params: {input: [1, 512, 14, 14]}, backend: *layouts}
  - {name: layer4.0.bn2, op: batch_norm, params: {input: [1, 512, 7, 7]}, backend: *layouts}
  - {name: layer4.0.bn3, op: batch_norm, params: {input: [1, 2048, 7, 7]}, backend: *layouts}

  - name: fc
    op: linear
    params: {input: [1, 2048], out_features: 1000}
    backend: [dense, mkldnn]
