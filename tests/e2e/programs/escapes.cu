// For the tests of gates. Its argument chooses a sound kernel, a flawed one, or a way to start
// itself again, with the flawed one, in an environment that has lost warplint's variables.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <spawn.h>
#include <string>
#include <sys/wait.h>
#include <unistd.h>

__global__ void sound(float *p)
{
    p[blockIdx.x * 256 + threadIdx.x] = 1;
}

__global__ void strided(float *p)
{
    p[(blockIdx.x * blockDim.x + threadIdx.x) * 32] = 1;
}

static int start_again(const std::string &way, char *self)
{
    char flawed[] = "flawed", *words[] = {self, flawed, nullptr};
    // A sanitized stand-in still needs the sanitizer's own settings.
    std::string options = getenv("ASAN_OPTIONS") ? getenv("ASAN_OPTIONS") : "";
    std::string setting = "ASAN_OPTIONS=" + options, line = "'" + std::string(self) + "' flawed";
    char *bare[] = {&setting[0], nullptr};
    pid_t child;
    int status = 1;
    if (way == "execle")
        return execle(self, self, flawed, nullptr, bare);
    if (way == "posix_spawn")
        return posix_spawn(&child, self, nullptr, nullptr, words, bare) || wait(&status) < 0 || status;
    environ = bare;
    if (way == "system")
        return system(line.c_str());
    return way == "popen" ? pclose(popen(line.c_str(), "r")) : execvp(self, words);
}

int main(int count, char **words)
{
    std::string mood = count > 1 ? words[1] : "sound";
    if (mood == "again")
        return start_again(words[2], words[0]);
    float *p, first;
    cudaMalloc(&p, 1 << 25);
    if (mood.find("empty") == 0)
        strided<<<0, 256>>>(p);
    if (mood == "sound" || mood == "empty-then-sound" || mood == "partly-refused" || mood == "ended")
        sound<<<1024, 256>>>(p);
    if (mood == "flawed")
        strided<<<1024, 256>>>(p);
    if (mood == "refused" || mood == "empty-then-refused" || mood == "partly-refused")
        strided<<<128, 2048>>>(p);
    cudaMemcpy(&first, p, sizeof first, cudaMemcpyDeviceToHost);
    if (mood == "ended")
        raise(SIGTERM);
}
