"""What each op, backend and mode is, without torch: parameters, shape rules, cost and support."""
