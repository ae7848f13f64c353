"""A command as data (`Job`), and a table of them run on threads or on a Dask cluster (`study.run_batch`)."""
