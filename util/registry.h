/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Tables that the linker assembles, so that a command, a model or a service is
 * declared in the file that implements it. The order of entries is unspecified.
 * A registry holds pointers, because sanitizers pad the objects themselves.
 */
#ifndef NONIC_UTIL_REGISTRY_H
#define NONIC_UTIL_REGISTRY_H

/* Goes in the header that defines @type. Weak, so that a registry may be empty. */
#define REGISTRY(name, type)                                                                   \
	typedef type registry_##name##_entry;                                                  \
	extern type *const __start_nonic_##name[] __attribute__((weak, visibility("hidden"))); \
	extern type *const __stop_nonic_##name[] __attribute__((weak, visibility("hidden")))

#define REGISTRY_ADD(name, object)                                         \
	static registry_##name##_entry *const registered_##name##_##object \
		__attribute__((used, section("nonic_" #name))) = &(object)

/* Declares @item. */
#define registry_for_each(name, item)                                                 \
	for (registry_##name##_entry *const *item##_at = __start_nonic_##name, *item; \
	     item##_at != __stop_nonic_##name && (item = *item##_at, 1); item##_at++)

#endif
