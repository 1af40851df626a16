// Reads and writes files by their place beside the program, which it learns in two ways.
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void print_data(char *program)
{
    const char *names[] = {"near.txt", "solver/own.txt", "../data/far.txt"};
    if (chdir(dirname(program)) != 0)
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
    (void)count;
    print_data(words[0]);
    print_data(realpath("/proc/self/exe", NULL));
    save("result.txt");
    mkdir("../frames", 0777);
    save("../frames/1.txt");
    save("state.new");
    return rename("state.new", "state.txt");
}
