"""Carries out attempts on a Dask cluster. Keys, checks and records stay with the run; Dask is only the transport.

where the run is         executor    sends each attempt to a worker that has room, and sends it again if that is lost
                         line        the connection, and all that is asked of Dask's client
                         roster      the workers, and what each has free, holds and cannot run
                         packing     an attempt  ->  an `order`, which names every file by its content
                         functions   a Python step with the user's modules, as they are in memory
                         presets     what the pipeline has set inside installed packages
                         uploads     what a worker has lacked  ->  the shared store
between the two          transit     the user's large files, which cross the shared store encrypted
in a Dask worker         agent       hands each order to a deputy, and ends it if the task is cancelled
in a child of that       deputy      a local `worker` that first gets its files and checks its machine against the key
                         holdings    the files: where they lie if they can be seen, else from the shared store
                         footing     the project, the variables and the environment, made to be those of the key
"""
