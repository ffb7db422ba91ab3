"""The layout of NODE and ARC in graph.py."""

cdef struct Node:
    int tied_state, first_arc, end_arc, low, high, label
    short level, loops
    float final

cdef struct Arc:
    int target, tied_state
    float weight


cdef inline const void *address(array) except NULL:
    cdef const unsigned char[::1] raw = array.view("u1")
    return &raw[0]
