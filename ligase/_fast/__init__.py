"""The compiled kernels, and the threads that keep them fed.

Bytes flow `source` (read and inflate) -> `pump` (cut into whole records) -> `records` (canonicalise and hash) ->
`sorter` (sort the digests). This package knows how records are laid out, and nothing of headers, kinds or paths.
"""
