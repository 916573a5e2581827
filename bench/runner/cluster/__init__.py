"""Work on a Dask cluster: `dispatch` at the caller, `host` on each machine, and the `luggage` between."""
