#!/bin/sh
# Usage: embed.sh FILE
# Prints a C file that holds the compiled tc programs, so that the marker needs no file to run.
set -eu

echo '#include "marker/backend/bpf/painter.h"'
echo '_Alignas(8) const unsigned char painter_object[] = {'
od -An -v -tu1 "$1" | sed 's/[0-9][0-9]*/&,/g'
echo '};'
echo 'const size_t painter_object_size = sizeof painter_object;'
