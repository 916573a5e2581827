"""From YAML to a validated model to a list of cases. Nothing here runs a suite's code."""
