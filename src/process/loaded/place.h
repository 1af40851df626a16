// Part of a library that is preloaded into every process of a command. A program that warplint has
// built lies in a mirror of the user's folders (process/mirror.h). This tells it, when it asks,
// that it lies in the real one, so that whatever it does to the files around it is real at once.
#pragma once

#define EXPORT __attribute__((visibility("default")))

// The file to run for a path: the built program, if the path is where that is said to be.
const char *place_program(const char *path);
