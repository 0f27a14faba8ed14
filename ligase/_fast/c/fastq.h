#ifndef LIGASE_FASTQ_H
#define LIGASE_FASTQ_H

#include "batch.h"

/* Take names off two lists, one to a line, for as long as they are mates. Returns how many. */
size_t take_mates(Text *first, Text *second);

#endif
