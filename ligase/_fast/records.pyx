"""Canonicalises and hashes runs of whole records, with the GIL released. The formats themselves are in `c/`."""

from cpython.buffer cimport PyBUF_READ
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from ligase._fast.text cimport Text, text_of


cdef extern from "c/header.h" nogil:
    ctypedef struct Names:
        Text *at
        size_t count

    ctypedef struct CHeader "Header":
        Names contigs
        Names keys
        size_t samples
        bint leading_phase
        int32_t *slots
        size_t slot_mask

    int32_t *contig_slot(const CHeader *, Text)


cdef extern from "c/batch.h" nogil:
    const size_t C_SIZE_LIMIT "SIZE_LIMIT"
    const char *C_OVER_LIMIT "OVER_LIMIT"

    ctypedef struct Buffer:
        uint8_t *data
        size_t size

    ctypedef struct Span:
        size_t offset
        size_t size
        bint in_place

    ctypedef struct CBatch "Batch":
        const CHeader *header
        bint surveying
        int32_t references
        Text input
        bint unprinted
        Buffer messages
        Buffer spans
        Buffer digests
        Buffer aside
        Buffer remarks
        size_t places
        const char *fault

    ctypedef const char *(*Kernel "Kernel *")(CBatch *, Text) noexcept nogil
    ctypedef size_t (*Cutter "Cutter *")(Text) noexcept nogil
    ctypedef bint CBool "bool"
    ctypedef CBool (*Decoder "Decoder *")(CBatch *, Text) noexcept nogil

    const char *bam_kernel(CBatch *, Text)
    const char *vcf_kernel(CBatch *, Text)
    const char *bed_kernel(CBatch *, Text)
    const char *gff_kernel(CBatch *, Text)
    const char *fastq_kernel(CBatch *, Text)
    const char *fasta_kernel(CBatch *, Text)
    const char *joined_kernel(CBatch *, Text)
    CBool sam_decoder(CBatch *, Text)
    CBool bcf_decoder(CBatch *, Text)
    size_t bcf_cutter(Text)
    size_t bam_cutter(Text)
    size_t line_cutter(Text)
    size_t fastq_cutter(Text)
    size_t fasta_cutter(Text)
    bint batch_fill(CBatch *, Decoder, Kernel, Text)
    void batch_free(CBatch *)
    unsigned lanes_choose(unsigned)


cdef extern from "c/text.h" nogil:
    const char *C_BARE_CR "BARE_CR"


cdef extern from "c/fastq.h" nogil:
    size_t take_mates(Text *, Text *)


cdef extern from "c/survey.h" nogil:
    ctypedef struct Reach:
        const uint8_t *name
        size_t name_size
        int64_t end
        uint64_t place

    ctypedef struct CSurvey "Survey":
        bint bam
        bint by_name
        Reach *contigs
        size_t count
        uint64_t coordinate_break
        uint64_t natural_break
        uint64_t lexical_break
        bint paired

    bint survey_batch(CSurvey *, const CBatch *)
    bint survey_join(CSurvey *, const CSurvey *, uint64_t)
    void survey_free(CSurvey *)


SIZE_LIMIT = C_SIZE_LIMIT
OVER_LIMIT = C_OVER_LIMIT.decode()
BARE_CR = C_BARE_CR.decode()


def choose_lanes(unsigned most=16):
    return lanes_choose(most)


cdef view(Buffer buffer):
    if not buffer.size:
        return memoryview(b"")
    return PyMemoryView_FromMemory(<char *>buffer.data, buffer.size, PyBUF_READ)


cdef void *allocate(size_t size) except NULL:
    cdef void *memory = malloc(size or 1)
    if not memory:
        raise MemoryError
    return memory


cdef void point_at(Names *names, tuple texts) except *:
    cdef bytes text
    names.at = <Text *>allocate(len(texts) * sizeof(Text))
    for text in texts:
        names.at[names.count].at, names.at[names.count].size = text, len(text)
        names.count += 1


cdef class Header:
    cdef CHeader header
    cdef tuple contigs, keys

    def __cinit__(self, contigs, keys=(), size_t samples=0, bint leading_phase=False):
        self.contigs, self.keys = tuple(contigs), tuple(keys)
        point_at(&self.header.contigs, self.contigs)
        point_at(&self.header.keys, self.keys)
        self.header.samples, self.header.leading_phase = samples, leading_phase
        cdef size_t slots = 2 << len(self.contigs).bit_length()
        self.header.slots, self.header.slot_mask = <int32_t *>allocate(slots * sizeof(int32_t)), slots - 1
        memset(self.header.slots, 0xFF, slots * sizeof(int32_t))
        for number in range(self.header.contigs.count):
            contig_slot(&self.header, self.header.contigs.at[number])[0] = number

    def __dealloc__(self):
        free(self.header.contigs.at)
        free(self.header.keys.at)
        free(self.header.slots)


cdef class Batch:
    cdef CBatch batch
    cdef Header header
    cdef Decoder decoder
    cdef Kernel kernel
    cdef Cutter cutter
    cdef uint8_t[::1] input
    cdef public Survey survey

    def __cinit__(self, str format, bint surveying=False, int32_t references=0, Header header=None):
        self.batch.surveying = surveying
        self.batch.references = references
        self.cutter = line_cutter
        if header is not None:
            self.header, self.batch.header = header, &header.header
        if format == "sam" and header is not None:
            self.decoder, self.kernel = sam_decoder, bam_kernel
        elif format == "bcf" and header is not None:
            self.decoder, self.kernel, self.cutter = bcf_decoder, vcf_kernel, bcf_cutter
        elif format == "bam":
            self.kernel, self.cutter = bam_kernel, bam_cutter
        elif format == "fastq":
            self.kernel, self.cutter = fastq_kernel, fastq_cutter
        elif format == "fasta":
            self.kernel, self.cutter = fasta_kernel, fasta_cutter
        elif format == "vcf":
            self.kernel = vcf_kernel
        elif format == "bed":
            self.kernel = bed_kernel
        elif format == "gff":
            self.kernel = gff_kernel
        elif format == "joined":
            self.kernel = joined_kernel
        else:
            raise ValueError(f"no kernel reads {format}")

    def __dealloc__(self):
        batch_free(&self.batch)

    def cut(self, const uint8_t[::1] data):
        cdef size_t whole
        with nogil:
            whole = self.cutter(text_of(data))
        return whole

    def fill(self, uint8_t[::1] data):
        cdef bint filled
        self.input = data
        with nogil:
            filled = batch_fill(&self.batch, self.decoder, self.kernel, text_of(data))
            if filled and self.survey is not None:
                filled = survey_batch(&self.survey.survey, &self.batch)
        if not filled:
            raise MemoryError

    def message(self, size_t index):
        if index >= self.batch.spans.size // sizeof(Span):
            raise IndexError(index)
        cdef Span span = (<Span *>self.batch.spans.data)[index]
        cdef const uint8_t *base = self.batch.input.at if span.in_place else self.batch.messages.data
        return base[span.offset:span.offset + span.size]

    def starts(self):
        cdef Span *spans = <Span *>self.batch.spans.data
        return [spans[i].offset for i in range(self.batch.spans.size // sizeof(Span))]

    @property
    def consumed(self):
        return self.input.shape[0]

    @property
    def bases(self):
        return view(self.batch.messages)

    @property
    def digests(self):
        return view(self.batch.digests)

    @property
    def aside(self):
        return view(self.batch.aside)

    @property
    def remarks(self):
        return view(self.batch.remarks)

    @property
    def unprinted(self):
        return self.batch.unprinted

    @property
    def places(self):
        return self.batch.places

    @property
    def fault(self):
        return self.batch.fault.decode() if self.batch.fault else None


cdef class Survey:
    cdef CSurvey survey

    def __cinit__(self, bint bam=False, bint by_name=False):
        self.survey.bam = bam
        self.survey.by_name = by_name

    def __dealloc__(self):
        survey_free(&self.survey)

    def add(self, Batch batch not None, uint64_t before):
        cdef Survey part = <Survey?>batch.survey
        cdef bint added
        with nogil:
            added = survey_join(&self.survey, &part.survey, before)
        if not added:
            raise MemoryError

    def reaches(self):
        cdef Reach *at = self.survey.contigs
        return [(at[i].name[:at[i].name_size], at[i].end, at[i].place) for i in range(self.survey.count)]

    @property
    def coordinate_break(self):
        return self.survey.coordinate_break or None

    @property
    def name_break(self):
        if self.survey.natural_break and self.survey.lexical_break:
            return max(self.survey.natural_break, self.survey.lexical_break)

    @property
    def paired(self):
        return self.survey.paired


def match_mates(const uint8_t[::1] first, const uint8_t[::1] second):
    cdef Text a = text_of(first), b = text_of(second)
    cdef size_t count
    with nogil:
        count = take_mates(&a, &b)
    return count, first.shape[0] - a.size, second.shape[0] - b.size


choose_lanes()
