"""Data in the partitions of a Dask frame. Only `source.py` speaks to Dask."""
