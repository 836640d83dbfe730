/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Names and reasons come from other programs, and must reach a terminal as mere text. */
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "tools/command.h"

int print_escaped(FILE *out, const char *text)
{
	size_t left = strlen(text);
	int width = 0;

	while (left) {
		mbstate_t state = { 0 };
		wchar_t character;
		size_t length = mbrtowc(&character, text, left, &state);

		if (length <= left && iswprint(character)) {
			if (out)
				fwrite(text, 1, length, out);
			width += wcwidth(character);
		} else {
			length = 1;
			if (out)
				fprintf(out, "\\x%02x", (unsigned char)*text);
			width += sizeof("\\xff") - 1;
		}
		text += length;
		left -= length;
	}
	return width;
}
