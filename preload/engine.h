/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef NONIC_PRELOAD_ENGINE_H
#define NONIC_PRELOAD_ENGINE_H

/* Loads the engine, and stores its entry point in the 8 bytes at @where; 0 if it cannot run. */
void engine_store_entry_point(void *where);

#endif
