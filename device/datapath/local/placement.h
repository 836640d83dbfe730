/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The receiver's part in deferred SENDs (deferral.h). */
#ifndef NONIC_DATAPATH_LOCAL_PLACEMENT_H
#define NONIC_DATAPATH_LOCAL_PLACEMENT_H

#include "device/datapath/local/staging.h"

/* Executes the pieces in the ring of @cq, up to a bound. Hold no lock. False if it took none. */
bool staging_place(struct cq *cq);

#endif
