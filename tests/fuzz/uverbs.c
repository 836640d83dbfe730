// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Feeds commands to a context that already has an object of each common kind. An
 * input is a series of them: raw ioctls, and write commands and methods that the
 * registries give their shape. Closing the context must then leave nothing.
 */
/* test: fuzz */
/* build: tests/uverbs/rig.c nonic-device -Wl,--wrap=range_resolve */
#include <stdlib.h>
#include <string.h>

#include "tests/uverbs/samples.h"

#define MAX_PART 512

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct uverbs_bytes input;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	rig_start();
	return 0;
}

static uint8_t take_byte(void)
{
	const uint8_t *next = input.data;

	if (!input.size)
		return 0;
	input = (struct uverbs_bytes){ next + 1, input.size - 1 };
	return *next;
}

/* Sound commands are mostly zero, so the input only says which bytes differ from @base. */
static struct uverbs_bytes take_part(uint8_t *part, struct uverbs_bytes base, size_t size)
{
	memset(part, 0, MAX_PART);
	if (base.size)
		memcpy(part, base.data, base.size);
	for (uint8_t changes = take_byte() % 32; size && changes; changes--) {
		size_t at = take_byte() % size;

		part[at] = take_byte();
	}
	return (struct uverbs_bytes){ part, size };
}

static size_t take_size(size_t usual)
{
	return take_byte() % 8 ? usual : take_byte();
}

static struct uverbs_bytes take_driver_part(uint8_t *part)
{
	const struct uverbs_bytes samples[] = { NO_BYTES, BYTES(sample_cq_rings),
						BYTES(sample_cq_rings.ring), BYTES(sample_qp_rings),
						BYTES(sample_srq_rings) };
	struct uverbs_bytes base = samples[take_byte() % ARRAY_SIZE(samples)];

	return take_part(part, base, take_size(base.size));
}

static void run_write(const struct uverbs_verb *verb)
{
	uint8_t core[MAX_PART], driver[MAX_PART], out[MAX_PART] = { 0 };
	struct uverbs_bytes in = take_part(core, NO_BYTES, take_size(verb->in_size));
	struct uverbs_bytes driver_in = take_driver_part(driver);

	rig_write(verb->command, in, driver_in, out, take_size(verb->out_size));
}

static void take_attr(const struct uverbs_attr_spec *spec, uint8_t *part, struct rig_attr *attr)
{
	*attr = (struct rig_attr){ spec->id };
	switch (spec->kind) {
	case UVERBS_KIND_NUMBER:
		attr->length = sizeof(uint64_t);
		attr->in = take_part(part, NO_BYTES, attr->length).data;
		break;
	case UVERBS_KIND_STRUCT:
	case UVERBS_KIND_BYTES:
		attr->length = (uint16_t)take_size(spec->size ?: 16);
		attr->in = take_part(part, NO_BYTES, attr->length).data;
		break;
	case UVERBS_KIND_RESULT:
	case UVERBS_KIND_ROOM:
		attr->length = (uint16_t)take_size(spec->size ?: 256);
		attr->out = part;
		break;
	default:
		attr->value = take_byte();
	}
}

static void run_method(const struct uverbs_verb *verb)
{
	static uint8_t parts[UVERBS_MAX_ATTRS][MAX_PART];
	struct rig_attr attrs[UVERBS_MAX_ATTRS];
	struct uverbs_bytes driver_in;
	size_t count = 0;

	for (const struct uverbs_attr_spec *spec = verb->attrs; spec->kind; spec++) {
		if (!spec->optional || take_byte() % 2) {
			take_attr(spec, parts[count], &attrs[count]);
			count++;
		}
	}
	if (!verb->driver) {
		driver_in = take_driver_part(parts[count]);
		attrs[count++] = (struct rig_attr){ UVERBS_ATTR_UHW_IN, (uint16_t)driver_in.size,
						    .in = driver_in.data };
		attrs[count] = (struct rig_attr){ UVERBS_ATTR_UHW_OUT, 32, .out = parts[count] };
		count++;
	}
	rig_method(verb->object, verb->method, attrs, count);
}

static void run_one(void)
{
	size_t writes = (size_t)(__stop_nonic_uverbs_writes - __start_nonic_uverbs_writes);
	size_t methods = (size_t)(__stop_nonic_uverbs_methods - __start_nonic_uverbs_methods);
	size_t choice = take_byte();
	uint8_t image[MAX_PART];

	if (choice < writes)
		run_write(__start_nonic_uverbs_writes[choice]);
	else if (choice < writes + methods)
		run_method(__start_nonic_uverbs_methods[choice - writes]);
	else
		rig_ioctl(image, take_part(image, NO_BYTES, take_byte()).size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct uverbs_device *device = uverbs_device_of(nic_at(0));
	uint32_t pd, cq;

	input = (struct uverbs_bytes){ data, size };
	rig_open();
	if (take_byte() != UINT8_MAX) {
		rig_get_context();
		pd = sample_pd();
		cq = sample_cq();
		if (sample_mr(pd) == UVERBS_NONE || sample_srq(pd) == UVERBS_NONE ||
		    sample_qp(pd, cq, QP_RC) == UVERBS_NONE ||
		    sample_qp(pd, cq, QP_UD) == UVERBS_NONE ||
		    sample_qp(pd, cq, QP_RAW_PACKET) == UVERBS_NONE)
			abort();
	}
	while (input.size)
		run_one();
	rig_close();

	if (!uverbs_is_zero(device->counts, sizeof(device->counts)) || device->qp_count ||
	    device->memory_in_use || !list_is_empty(&device->groups) ||
	    !list_is_empty(&device->xrc_domains))
		abort();
	return 0;
}
