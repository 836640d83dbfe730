// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Turns a place in an ELF file into functions, source files and lines, with libdw. */
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "tools/reporter/finding.h"

/* Of the C++ ABI, which has no header for C. */
char *demangle(const char *name, char *buffer, size_t *size, int *status) __asm__("__cxa_demangle");

struct module {
	struct module *next;
	char *path;
	Dwfl_Module *elf; /* NULL if the file cannot be read */
};

Dwfl *symbols_new_space(void)
{
	static const Dwfl_Callbacks callbacks = {
		.find_elf = dwfl_build_id_find_elf,
		.find_debuginfo = dwfl_standard_find_debuginfo,
	};

	return must(dwfl_begin(&callbacks));
}

/* Each file is alone in an address space, where it lies as it was linked. */
static Dwfl_Module *open_elf(const char *path)
{
	Dwfl *space = symbols_new_space();
	Dwfl_Module *elf = dwfl_report_elf(space, path, path, -1, 0, true);

	if (elf && !dwfl_report_end(space, NULL, NULL))
		return elf;
	dwfl_end(space);
	return NULL;
}

static const struct module *module_at(const char *path)
{
	static struct module *modules;
	struct module *module;

	for (module = modules; module; module = module->next)
		if (!strcmp(module->path, path))
			return module;
	module = must(malloc(sizeof(*module)));
	*module = (struct module){ modules, must(strdup(path)),
				   *path == '/' ? open_elf(path) : NULL };
	modules = module;
	return module;
}

static bool find_address(Dwfl_Module *module, uint64_t offset, uint64_t *address)
{
	GElf_Addr bias;
	Elf *elf = dwfl_module_getelf(module, &bias);
	GElf_Phdr segment;

	for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
			*address = offset - segment.p_offset + segment.p_vaddr + bias;
			return true;
		}
	}
	return false;
}

/* Leaves out a symbol's version. */
static char *readable_name(const char *name)
{
	char *bare = must(strndup(name, strcspn(name, "@")));
	char *demangled = strncmp(bare, "_Z", 2) ? NULL : demangle(bare, NULL, NULL, NULL);

	if (!demangled)
		return bare;
	free(bare);
	return demangled;
}

/* Completes a path that is relative to where @unit was compiled, and takes out its "..". */
static char *source_path(Dwarf_Die *unit, const char *file)
{
	Dwarf_Attribute attribute;
	const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	bool is_relative = *file != '/' && directory && *directory == '/';
	char path[2 * PATH_MAX];

	snprintf(path, sizeof(path), "%s%s%s", is_relative ? directory : "", is_relative ? "/" : "",
		 file);
	return (strstr(path, "/../") && *path == '/' ? realpath(path, NULL) : NULL) ?:
		       must(strdup(path));
}

static void add_frame(struct stack *stack, const struct frame *place, const char *function)
{
	stack->frames = must(reallocarray(stack->frames, stack->depth + 1, sizeof(*place)));
	stack->frames[stack->depth] = *place;
	stack->frames[stack->depth++].function = function ? readable_name(function) : NULL;
}

/* clang writes no .debug_aranges, which is all that dwfl_module_addrdie() looks at. */
static Dwarf_Die *unit_at(Dwfl_Module *elf, uint64_t address, Dwarf_Addr *bias)
{
	Dwarf_Die *unit = dwfl_module_addrdie(elf, address, bias);

	if (unit && dwarf_haspc(unit, address - *bias) > 0)
		return unit;
	for (unit = NULL; (unit = dwfl_module_nextcu(elf, unit, bias));)
		if (dwarf_haspc(unit, address - *bias) > 0)
			break;
	return unit;
}

static const char *linkage_name(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
}

static void move_to_caller(struct frame *place, Dwarf_Die *unit, Dwarf_Die *inlined)
{
	Dwarf_Word index = 0, line = 0;
	Dwarf_Attribute attribute;
	const char *file = NULL;
	Dwarf_Files *files;

	if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &index) &&
	    !dwarf_getsrcfiles(unit, &files, NULL))
		file = dwarf_filesrc(files, index, NULL, NULL);
	dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line);
	place->file = file ? source_path(unit, file) : NULL;
	place->line = (int)line;
}

/*
 * Adds a frame for each function that is inlined at @address, and moves @place to the line that
 * calls them. Gives the name of the function that is not inlined, or NULL.
 */
static const char *add_inlined(struct stack *stack, struct frame *place, Dwarf_Die *unit,
			       Dwarf_Addr address, const char *symbol)
{
	Dwarf_Die *innermost = NULL, *scopes = NULL;
	const char *outer = symbol;
	int count = 0;

	/* The first call leaves an inlined function for its definition; the second for its caller. */
	if (dwarf_getscopes(unit, address, &innermost) > 0)
		count = dwarf_getscopes_die(innermost, &scopes);
	for (int i = 0; i < count; i++) {
		Dwarf_Die *scope = &scopes[i];

		if (dwarf_tag(scope) == DW_TAG_inlined_subroutine) {
			add_frame(stack, place, linkage_name(scope) ?: dwarf_diename(scope));
			move_to_caller(place, unit, scope);
		} else if (dwarf_tag(scope) == DW_TAG_subprogram) {
			/* A C function's symbol may be that of a clone, such as post.constprop.0. */
			if (!symbol || strncmp(symbol, "_Z", 2) != 0)
				outer = dwarf_diename(scope) ?: symbol;
			break;
		}
	}
	free(innermost);
	free(scopes);
	return outer;
}

static void add_frames_at(struct stack *stack, const struct module *module, uint64_t offset)
{
	struct frame place = { .module = module->path, .address = offset };
	const char *function = NULL;
	Dwarf_Die *unit = NULL;
	Dwarf_Addr bias = 0;

	if (module->elf && find_address(module->elf, offset, &place.address)) {
		function = dwfl_module_addrname(module->elf, place.address);
		unit = unit_at(module->elf, place.address, &bias);
	}
	if (unit) {
		Dwarf_Line *line = dwarf_getsrc_die(unit, place.address - bias);
		const char *file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;

		if (file && !dwarf_lineno(line, &place.line))
			place.file = source_path(unit, file);
		function = add_inlined(stack, &place, unit, place.address - bias, function);
	}
	add_frame(stack, &place, function);
}

/* The stacks stop at main(), which spares loading libc's debugging information. */
static bool has_reached_main(const struct stack *stack)
{
	const char *outermost = stack->depth ? stack->frames[stack->depth - 1].function : NULL;

	return outermost && !strcmp(outermost, "main");
}

void symbols_add_frames(struct stack *stack, const char *path, uint64_t offset)
{
	if (!has_reached_main(stack))
		add_frames_at(stack, module_at(path), offset);
}
