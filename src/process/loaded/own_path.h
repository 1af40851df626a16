// Part of the follower (process/preload.h). A program that warplint has built lies in a mirror of
// the user's folders (process/mirror.h). This wraps the calls by which it may ask for its own path,
// and answers with its place in the real folders, so that what it does to the files around it is
// real at once.
#pragma once

#define EXPORT __attribute__((visibility("default")))

// The file to run for a path: the built program if the path is its place, and else the path itself.
const char *own_path_program(const char *path);
