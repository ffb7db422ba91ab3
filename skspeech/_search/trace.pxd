"""The record of where tokens have been: a tree, or with joins a lattice."""

from libc.math cimport INFINITY
from libc.stdlib cimport free, realloc

cdef enum:
    JOIN = -1         # the node of a record that keeps a losing path
    JOINS_CHECKED = 8
    MAX_ITEMS = 1 << 26

cdef struct Record:
    double score      # of the path so far (NaN from a trellis); for a join, the loser's margin
    int node, frame
    int previous      # records point to earlier ones only; record 0 is the root
    int loser
    unsigned int history  # a hash of the words so far
    float extra_cost  # how far the best path through here is behind

cdef struct Trace:
    Record *records
    int size, capacity
    int *moved  # where collect has put each record


cdef inline void *resized(void *memory, size_t n_items, size_t item_size) except NULL nogil:
    memory = realloc(memory, n_items * item_size) if n_items <= MAX_ITEMS else NULL
    if memory == NULL:
        with gil:
            raise MemoryError("The search is out of memory. Lower beam or max_active.")
    return memory


cdef inline int reserve(Trace *trace, int n_more) except -1 nogil:
    cdef int capacity = 2 * trace.size + n_more + 1024
    if trace.size + n_more > trace.capacity:
        trace.records = <Record *>resized(trace.records, capacity, sizeof(Record))
        trace.capacity = capacity
    return 0


cdef inline int append(Trace *trace, Record record) except -1 nogil:
    reserve(trace, 1)
    trace.records[trace.size] = record
    trace.size += 1
    return trace.size - 1


cdef inline int open_trace(Trace *trace) except -1 nogil:
    return append(trace, Record(0, 0, 0, 0, 0, 0, INFINITY))


cdef inline void close_trace(Trace *trace) noexcept nogil:
    free(trace.records)
    free(trace.moved)


cdef inline bytes exported(const Trace *trace):
    """The records, in the layout of RECORD in paths.py."""
    return (<const char *>trace.records)[: trace.size * sizeof(Record)]


cdef inline int join(Trace *trace, int winner, int loser, float margin) except -1 nogil:
    """The winner's record, with the loser as an alternative if its words are new."""
    cdef const Record *records = trace.records
    cdef unsigned int history = records[loser].history
    cdef int known = winner, _
    if records[winner].history == history:
        return winner
    for _ in range(JOINS_CHECKED):
        if records[known].node != JOIN:
            break
        if records[records[known].loser].history == history and records[known].score <= margin:
            return winner
        known = records[known].previous
    return append(trace, Record(margin, JOIN, 0, winner, loser, records[winner].history, INFINITY))


cdef inline int collect(Trace *trace, int *live, int n_live, int stride,
                        float beam) except -1 nogil:
    """Free the records that no live one leads back to within the beam, and renumber ``live``."""
    cdef Record *records = trace.records
    cdef Record record
    cdef int index, kept = 0
    cdef float extra_cost
    cdef int *moved = <int *>resized(trace.moved, trace.size, sizeof(int))
    trace.moved = moved
    for index in range(trace.size):
        records[index].extra_cost = INFINITY
    for index in range(n_live):
        records[live[index * stride]].extra_cost = 0
    records[0].extra_cost = 0
    for index in range(trace.size - 1, 0, -1):
        record = records[index]
        if record.extra_cost > beam:
            continue
        extra_cost = record.extra_cost
        records[record.previous].extra_cost = min(records[record.previous].extra_cost, extra_cost)
        if record.node == JOIN:
            extra_cost += <float>record.score
            if extra_cost <= beam:
                records[record.loser].extra_cost = min(records[record.loser].extra_cost, extra_cost)
            else:
                records[index].loser = -1
    for index in range(trace.size):
        record = records[index]
        if record.extra_cost > beam:
            continue
        if record.node == JOIN and record.loser < 0:
            moved[index] = moved[record.previous]
            continue
        moved[index] = kept
        record.previous = moved[record.previous]
        record.loser = moved[record.loser]
        records[kept] = record
        kept += 1
    trace.size = kept
    for index in range(n_live):
        live[index * stride] = moved[live[index * stride]]
    return 0
