"""One module a command: parse, call one job, print. Jobs are imported on use, to start at once."""
