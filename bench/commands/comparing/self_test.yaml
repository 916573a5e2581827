# The self-test of `bench doctor`. self_test.py says what each benchmark must give, and on which devices.
suite: self_test
benchmarks:
  - &first
    name: wait
    op: custom
    call: ../../worker/self_test_kernels.py:known_wait
    reference: ../../worker/self_test_kernels.py:doubled
    args: [{shape: [32, 48]}]
  - {<<: *first, name: work, call: "../../worker/self_test_kernels.py:known_work"}
  - {<<: *first, name: stream, call: "../../worker/self_test_kernels.py:known_work_on_another_stream"}
  - {<<: *first, name: graph, call: "../../worker/self_test_kernels.py:known_work", mode: cuda_graph}
  - {<<: *first, name: cold, call: "../../worker/self_test_kernels.py:known_work", cache: cold}
  - {<<: *first, name: wrong, call: "../../worker/self_test_kernels.py:one_element_wrong"}
  - {<<: *first, name: thread, call: "../../worker/self_test_kernels.py:left_to_a_thread"}
  - <<: *first
    name: unwritten
    call: ../../worker/self_test_kernels.py:padding_never_written
    reference: ../../worker/self_test_kernels.py:padded
