"""Has pysam's htslib copy alignments from standard input to standard output, as a BAM that is not in BGZF blocks.

`samtools view -u` does the same in stored blocks, whose copies and checksums are wasted on a socket.
Nothing is linked: the functions are found when they are needed. All are public, and are given only pointers that they
made themselves, so no structure's layout matters.
"""

from posix.dlfcn cimport RTLD_NOW, dlerror, dlopen, dlsym

import os
from importlib.machinery import PathFinder
from importlib.util import find_spec

ctypedef void (*SetLevel)(int) noexcept nogil
ctypedef void *(*New)() noexcept nogil
ctypedef void *(*Open)(const char *, const char *) noexcept nogil
ctypedef void *(*OpenDescriptor)(int, const char *) noexcept nogil
ctypedef void *(*OpenStream)(void *, const char *, const char *) noexcept nogil
ctypedef char *(*IndexPath)(const char *) noexcept nogil
ctypedef int (*SetOption)(void *, int, ...) noexcept nogil
ctypedef int (*SetPath)(void *, const char *) noexcept nogil
ctypedef int (*SetThreads)(void *, int) noexcept nogil
ctypedef void *(*ReadHeader)(void *) noexcept nogil
ctypedef int (*WriteHeader)(void *, void *) noexcept nogil
ctypedef int (*MoveRecord)(void *, void *, void *) noexcept nogil
ctypedef int (*Close)(void *) noexcept nogil

cdef enum:
    HTS_LOG_WARNING = 3
    HTS_OPT_BLOCK_SIZE = 104
    END_OF_FILE = -1
    WRITE_SIZE = 1 << 18


cdef void *library = NULL


cdef void *find(const char *name) except NULL:
    global library
    if not library:  # without importing pysam, which would treble the time for a small file
        package = find_spec("pysam")
        module = package and PathFinder.find_spec("pysam.libchtslib", package.submodule_search_locations)
        if not module:
            raise ImportError("pysam is not installed")
        library = dlopen(os.fsencode(module.origin), RTLD_NOW)
        if not library:
            raise ImportError(os.fsdecode(<bytes>dlerror()))
    cdef void *function = dlsym(library, name)
    if not function:
        raise ImportError(f"pysam's htslib has no {name.decode()}")
    return function


def copy_alignments(int threads, bytes reference):
    (<SetLevel>find("hts_set_log_level"))(HTS_LOG_WARNING)
    cdef void *source = (<Open>find("hts_open"))("-", "r")
    if not source:
        return "it cannot be opened"
    if reference:
        # `fai_path` builds the index if there is none.
        if not (<IndexPath>find("fai_path"))(reference) or (<SetPath>find("hts_set_fai_filename"))(source, reference):
            return "the reference cannot be used"
    cdef void *header = (<ReadHeader>find("sam_hdr_read"))(source)
    if not header:
        return "its header cannot be read"

    cdef void *stream = (<OpenDescriptor>find("hdopen"))(1, "w")
    cdef void *sink = (<OpenStream>find("hts_hopen"))(stream, "-", "wbu") if stream else NULL
    cdef void *record = (<New>find("bam_init1"))()
    if not sink or not record or (threads > 1 and (<SetThreads>find("hts_set_threads"))(source, threads)):
        raise MemoryError
    (<SetOption>find("hts_set_opt"))(sink, HTS_OPT_BLOCK_SIZE, <int>WRITE_SIZE)
    if (<WriteHeader>find("sam_hdr_write"))(sink, header):
        return "its header cannot be written as a BAM's"

    cdef MoveRecord read = <MoveRecord>find("sam_read1"), write = <MoveRecord>find("sam_write1")
    cdef Close close = <Close>find("hts_close")
    cdef int status
    while (status := read(source, header, record)) >= 0:
        if write(sink, header, record) < 0:
            return "a record cannot be written as a BAM's"
    if close(sink) < 0 or status != END_OF_FILE or close(source) < 0:
        return "a record cannot be read"
