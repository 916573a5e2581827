# Slower in torch 2.14.1 than in 2.13.0, beside two neighbours. docs/measurements.md has the command.
benchmarks:
  - name: hyperbolic
    op: custom
    call: $function
    args: [{shape: [512, 512], fill: uniform, offset: 1}]
    matrix: {function: [torch.sinh, torch.cosh, torch.tanh]}
