# A suite says what to check and time. Try, with this file's name:
#   bench list FILE      its cases
#   bench check FILE     whether each is right
#   bench run FILE       check, time and store them; `bench report` then writes the site
#
# Results go by this name and each benchmark's, so renaming one starts a new history.
suite: first

# For every benchmark that does not say otherwise.
defaults:
  dtype: float32
  threads: 1

benchmarks:
  # A built-in op. Its parameters have torch's own names and defaults.
  - name: conv3x3
    op: conv2d
    params: {input: [$batch, 32, 28, 28], out_channels: 32, kernel_size: 3, padding: 1}
    # Each combination is a case. A key replaces its $name above, or else it is a parameter of the op.
    matrix:
      batch: [1, 8]
      groups: [1, 32]
    # backend, mode, dtype, pass and threads each take a value or a list.
    backend: [dense, channels_last, mkldnn]

  # Any function. Yours is named as kernels.py:function, relative to this file.
  - name: softmax
    op: custom
    call: torch.softmax
    # What it must agree with, on float64 copies of the arguments. Left out, that is the call itself.
    reference: torch.special.softmax
    # A mapping with a shape is a seeded tensor. Anything else is passed as it is.
    args: [{shape: [64, $width]}, -1]
    matrix:
      width: [128, 1024]
    dtype: [float32, bfloat16]
