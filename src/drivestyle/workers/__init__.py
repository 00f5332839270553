"""Work on many logs at once, in processes of this machine or on a Dask cluster."""

from drivestyle.workers.local import local_pool
from drivestyle.workers.run import Workers, cores, map_trips, run_tasks

__all__ = ["Workers", "cores", "local_pool", "map_trips", "run_tasks"]
