/*
 * dyetrace sim lab: a leaf-spine fabric of network namespaces that carries real packets, watched
 * by the real marker, collector and localizer. The C here reads the command line and writes a
 * plan; the script `run` beside it carries the plan out.
 */
#pragma once

/* argv[0] is "lab". Returns the exit status. */
int lab_main(int argc, char **argv);
