"""One function a job. Only this layer knows the order: suite, runner, store, report."""
