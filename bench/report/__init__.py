"""Results as a static site that needs no server and no network. docs/report.md describes it."""
