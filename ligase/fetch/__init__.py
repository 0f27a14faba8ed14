"""Inputs from elsewhere. A file is *pinned*: its source is held to a digest. A query is *recorded*: its reply is kept.

Both resolve where the pipeline declares them, since nothing can be checked before its bytes are in hand.

    pinned, recorded   `lg.remote` and `lg.query`
    sheets             `lg.sample_sheet`, whose rows may name runs and URLs
    archives           from a locator to the files that it names
    requests, secrets  a request's public identity, and what is kept out of it
    http, download     sending it, and streaming a file to disk
    checksum           an archive's MD5, worked out beside the download
    replies            a reply's canonical form
    accounts           one request, asked with two people's credentials
    records            what has been answered before, here or in the shared store
    journal            what this process has declared, for reports and write-ups
"""
