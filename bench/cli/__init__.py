"""One module a command: parse, call one job, print. Jobs are imported on use, so that `--help` starts at once."""
