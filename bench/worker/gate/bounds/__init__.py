"""How large an error is allowed: for a built-in op, for any other function, and under a tolerance."""
