"""How learners see data: batches in memory, on disk or on a Dask cluster."""
