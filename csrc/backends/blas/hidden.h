/* Finds functions that a loaded library has, but does not export. */
#pragma once

/* By the symbol table in the file of the library that holds `neighbour`. NULL if that has been
 * stripped, or is no longer the file that was loaded. */
void *vcl_hidden_find(const void *neighbour, const char *name);
