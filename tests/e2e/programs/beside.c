// Reads and writes files by their place beside the program, which it learns in several ways.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

static void print_data(const char *program)
{
    const char *names[] = {"near.txt", "solver/own.txt", "../data/far.txt"};
    if (chdir(dirname(strdup(program))) != 0)
        exit(1);
    for (int i = 0; i < 3; i++)
        putchar(fgetc(fopen(names[i], "r")));
}

static void save(const char *name)
{
    FILE *file = fopen(name, "w");
    fputs("new", file);
    fclose(file);
}

int main(int count, char **words)
{
    if (count > 1)
        return puts(words[0]) < 0;
    char linked[PATH_MAX] = "", mirrored[PATH_MAX] = "";
    struct stat status;
    if (readlink("/proc/self/exe", linked, PATH_MAX) < 0 || stat(linked, &status) != 0 ||
        readlinkat(AT_FDCWD, "/proc/self/exe", mirrored, PATH_MAX) < 0) // as the loader asks
        return 1;
    print_data(mirrored);
    save("mirrored.txt");
    print_data(realpath("/proc/self/exe", NULL));
    print_data(words[0]);
    printf("%s\n%s\n%s\n%s\n", words[0], linked, program_invocation_name,
           (char *)getauxval(AT_EXECFN));
    fflush(stdout);
    setenv("SELF", words[0], 1);
    if (system("\"$SELF\" again") != 0 || remove("stale.txt") != 0)
        return 1;
    save("result.txt");
    mkdir("../frames", 0777);
    save("../frames/1.txt");
    save("state.new");
    return rename("state.new", "state.txt");
}
