/* The workloads at scale. Each starts the stage, and stores its figures there. */
#ifndef BENCH_SCALE_WORKLOADS_H
#define BENCH_SCALE_WORKLOADS_H

#include "bench/scale/stage.h"

void scale_hard_cycles(struct stage *stage);
void scale_soft_cycles(struct stage *stage);
void scale_nested_cycles(struct stage *stage);
void scale_permit_cycles(struct stage *stage);
void scale_churn(struct stage *stage);
void scale_chain(struct stage *stage);
void scale_reap(struct stage *stage);
void scale_plain_sessions(struct stage *stage);
void scale_kept_sessions(struct stage *stage);
void scale_adopted_sessions(struct stage *stage);
void scale_marks(struct stage *stage);
void scale_listings(struct stage *stage);
void scale_once_busy(struct stage *stage);
void scale_idle_processes(struct stage *stage);
void scale_full_table(struct stage *stage);
void scale_waiting_sessions(struct stage *stage);
void scale_opening(struct stage *stage);
void scale_fork(struct stage *stage);

#endif
