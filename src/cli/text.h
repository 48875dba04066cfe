// Shows any bytes on a terminal so that none can steer it. UTF-8 stays text; the rest is escaped as
// words_split reads it back. These need LC_CTYPE to be a UTF-8 locale.
#pragma once
#include "base/buffer.h"

// In double quotes. Bytes that are not UTF-8 throughout are taken for binary, and none is text.
void text_quote(Slice bytes, Buffer *out);

// Without quotes, and with its tabs, line ends and backslashes as they are.
void text_show(Slice bytes, Buffer *out);

size_t text_columns(Slice text); // How wide one line of text is.
