"""What a run leaves for people to read and check.

`account` joins a run's report to its records. `methods` is worded from that, with `groups`, `citations` and `binding`,
and the bundle, the page and the crate are made from the methods. Nothing here enters a key or is stored.
"""
