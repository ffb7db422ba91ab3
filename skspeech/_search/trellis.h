/* The steps of the trellis that treat all nodes alike. */
#ifndef SKSPEECH_TRELLIS_H
#define SKSPEECH_TRELLIS_H

#include <math.h>

#include "simd.h"

#define SKS_STAYED 0xFFFF

/* The better of each node's self-loop and its arc from the node before. Node 0 has neither. */
SKS_INLINE void sks_stay_or_step_body(const double *scores, const double *stay, const double *step,
                                      int n_nodes, double *entering, unsigned short *sources) {
    entering[0] = -INFINITY;
    sources[0] = SKS_STAYED;
    for (int node = 1; node < n_nodes; node++) {
        const double stayed = scores[node] + stay[node], stepped = scores[node - 1] + step[node];
        entering[node] = stepped > stayed ? stepped : stayed;
        sources[node] = stepped > stayed ? node - 1 : SKS_STAYED;
    }
}
SKS_DISPATCH(sks_stay_or_step,
             (const double *scores, const double *stay, const double *step, int n_nodes,
              double *entering, unsigned short *sources),
             (scores, stay, step, n_nodes, entering, sources))

/* Add a frame's scores. A NaN among them ends the paths that meet it. */
SKS_INLINE void sks_emit_body(const double *entering, const float *frame, const int *columns,
                              int n_nodes, double *__restrict scores) {
    for (int node = 0; node < n_nodes; node++) {
        const double score = entering[node] + frame[columns[node]];
        scores[node] = score > -INFINITY ? score : -INFINITY;
    }
}
SKS_DISPATCH(sks_emit,
             (const double *entering, const float *frame, const int *columns, int n_nodes,
              double *scores),
             (entering, frame, columns, n_nodes, scores))

#endif
