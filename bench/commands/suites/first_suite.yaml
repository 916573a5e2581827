# A suite says what to check and time. Try these commands, with this file's name for FILE:
#   bench list FILE      lists its cases
#   bench check FILE     checks that each case gives the right answer
#   bench run FILE       checks, times and stores them; `bench report` then writes an HTML report
#
# Results are stored under the suite's name and the benchmark's, so renaming either starts a new history.
suite: first

# These apply to every benchmark that does not set them itself.
defaults:
  dtype: float32
  threads: 1

benchmarks:
  # A built-in op. Its parameters have torch's own names and defaults.
  - name: conv3x3
    op: conv2d
    params: {input: [$batch, 32, 28, 28], out_channels: 32, kernel_size: 3, padding: 1}
    # Each combination is a case. `batch` replaces $batch above; `groups` is passed to the op as a parameter.
    matrix:
      batch: [1, 8]
      groups: [1, 32]
    # backend, mode, dtype, pass and threads each take a value or a list.
    backend: [dense, channels_last, mkldnn]

  # Any function. To run your own, write `call: kernels.py:function`, with a path relative to this file.
  - name: softmax
    op: custom
    call: torch.softmax
    # The function that gives the right answer, from float64 copies of the arguments. By default, `call`.
    reference: torch.special.softmax
    # A mapping with a shape becomes a tensor of seeded random values. Anything else is passed as it is.
    args: [{shape: [64, $width]}, -1]
    matrix:
      width: [128, 1024]
    dtype: [float32, bfloat16]
