"""The shared store: a folder or a bucket behind the local store, which several people and machines use at once.

tier       rows and objects, verified on arrival; what happens while the store is down
rows       a row's address and its envelope
shapes     named tuples to and from JSON, with their types checked
parcels    a file or a folder as a stream of bytes
leases     how workers divide the work
backends   what a URL names, and the few requests that `folder` and `bucket` each answer
"""

from ligase.store.shared.tier import Shared, at, current

__all__ = ["Shared", "at", "current"]
