/* Proving that two steps need less than a barrier among all blocks. */
#ifndef GG_CORE_MERGE_PROOF_H
#define GG_CORE_MERGE_PROOF_H

#include "core/merge/step.h"

/* A reach, with how its step's threads are laid on those of the merged kernel. */
typedef struct Claim {
  Reach reach;
  uint32_t extents[COORDINATES];
  uint32_t strand;
  uint8_t bundle;
  bool by_all; /* every block stores the same value there, once all have done their reading */
} Claim;

/* Those of the steps since the last barrier among all blocks, each one once. */
typedef VECTOR(Claim) Claims;

/* What must come between the steps that made the claims and `step`. */
Wait claims_wait(const Claims *claims, const Step *step);

Status claims_add(Claims *claims, const Step *step);

/* For the specs that show a false proof is noticed: any proof gives at most this. */
extern _Atomic Wait longest_wait;

#endif
