// Reads the time in every way around GPU work, and prints "name seconds..." for each. argv[1] picks
// the scene.
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <dlfcn.h>
#include <functional>
#include <future>
#include <map>
#include <omp.h>
#include <semaphore.h>
#include <shared_mutex>
#include <string>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using namespace std::chrono;

constexpr int N = 1 << 19;
constexpr auto PAUSE = 10ms;
static double *values;

__global__ void add(double *to, int amount) { to[blockIdx.x * blockDim.x + threadIdx.x] += amount; }

__global__ void await(volatile int *flag)
{
    while (!*flag) {
    }
}

static void launch() { add<<<N / 256, 256>>>(values, 1); }

static double in_seconds(timespec time) { return time.tv_sec + 1e-9 * time.tv_nsec; }
static double in_seconds(timeval time) { return time.tv_sec + 1e-6 * time.tv_usec; }

static double read_clock(clockid_t id)
{
    timespec time;
    clock_gettime(id, &time);
    return in_seconds(time);
}

static double now() { return duration<double>(steady_clock::now().time_since_epoch()).count(); }

static double real_now()
{
    static auto read = (decltype(&clock_gettime))dlsym(dlopen("libc.so.6", RTLD_LAZY), "clock_gettime");
    timespec time;
    read(CLOCK_MONOTONIC, &time);
    return in_seconds(time);
}

static timespec after_pause(clockid_t id)
{
    timespec time;
    clock_gettime(id, &time);
    long nanoseconds = time.tv_nsec + duration_cast<std::chrono::nanoseconds>(PAUSE).count();
    return {time.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
}

static void measure(const char *name, std::function<void()> action)
{
    double real = real_now(), start = now();
    action();
    double taken = now() - start;
    printf("%s %.9f %.9f\n", name, taken, real_now() - real);
}

static void every_clock()
{
    std::map<std::string, std::function<double()>> clocks = {
        {"steady", now},
        {"system", [] { return duration<double>(system_clock::now().time_since_epoch()).count(); }},
        {"gettimeofday", [] { timeval time; gettimeofday(&time, nullptr); return in_seconds(time); }},
        {"timespec_get", [] { timespec time; timespec_get(&time, TIME_UTC); return in_seconds(time); }},
        {"time", [] { return (double)time(nullptr); }},
        {"clock", [] { return (double)clock() / CLOCKS_PER_SEC; }},
        {"times", [] { tms used; return (double)times(&used) / sysconf(_SC_CLK_TCK); }},
        {"times_user", [] { tms used; times(&used); return (double)used.tms_utime / sysconf(_SC_CLK_TCK); }},
        {"getrusage", [] { rusage used; getrusage(RUSAGE_SELF, &used); return in_seconds(used.ru_utime); }},
        {"omp", omp_get_wtime},
    };
    for (clockid_t id : {CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_REALTIME_COARSE, CLOCK_BOOTTIME,
                         CLOCK_MONOTONIC_COARSE, CLOCK_PROCESS_CPUTIME_ID, CLOCK_THREAD_CPUTIME_ID})
        clocks["id" + std::to_string(id)] = [id] { return read_clock(id); };
    std::map<std::string, double> starts;
    for (auto &[name, read] : clocks)
        starts[name] = read();
    launch();
    cudaDeviceSynchronize();
    for (auto &[name, read] : clocks)
        printf("%s %.9f\n", name.c_str(), read() - starts[name]);
}

static void overlap()
{
    measure("launch", launch);
    cudaDeviceSynchronize();
    measure("hidden", [] { launch(), std::this_thread::sleep_for(20 * PAUSE), cudaDeviceSynchronize(); });
    measure("exposed", [] { launch(), cudaDeviceSynchronize(), std::this_thread::sleep_for(20 * PAUSE); });
    measure("callback", [] {
        std::promise<void> done;
        launch();
        cudaLaunchHostFunc(0, [](void *to) { ((std::promise<void> *)to)->set_value(); }, &done);
        done.get_future().wait();
    });
}

static void rounds()
{
    cudaEvent_t first, last;
    cudaEventCreate(&first);
    cudaEventCreate(&last);
    for (int round = 0; round < 8; round++) {
        double start = now();
        cudaEventRecord(first);
        for (int i = 0; i < 4; i++)
            launch();
        cudaEventRecord(last);
        cudaEventSynchronize(last);
        double taken = now() - start;
        float milliseconds;
        cudaEventElapsedTime(&milliseconds, first, last);
        printf("round%d %.9f %.9f\n", round, taken, milliseconds / 1e3);
    }
}

static void waits()
{
    launch(); // which puts the clock well behind the real one
    measure("usleep", [] { usleep(duration_cast<microseconds>(PAUSE).count()); });
    measure("sleep_until", [] { std::this_thread::sleep_until(system_clock::now() + PAUSE); });
    measure("clock_nanosleep", [] {
        timespec until = after_pause(CLOCK_MONOTONIC);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, nullptr);
    });
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable never;
    measure("condition", [&] { never.wait_for(lock, PAUSE); });
    measure("system_condition", [&] { never.wait_until(lock, system_clock::now() + PAUSE); });
    measure("future", [] { std::promise<void> promise; promise.get_future().wait_for(PAUSE); });
    measure("semaphore", [] {
        sem_t empty;
        sem_init(&empty, 0, 0);
        timespec until = after_pause(CLOCK_REALTIME);
        sem_timedwait(&empty, &until);
    });
    std::timed_mutex taken;
    std::shared_timed_mutex written;
    std::scoped_lock both(taken, written);
    std::thread([&] {
        measure("mutex", [&] { (void)taken.try_lock_for(PAUSE); });
        measure("shared_mutex", [&] { (void)written.try_lock_shared_for(PAUSE); });
    }).join();
    measure("timerfd", [] {
        int timer = timerfd_create(CLOCK_MONOTONIC, 0);
        itimerspec setting = {{}, after_pause(CLOCK_MONOTONIC)};
        timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, nullptr);
        uint64_t count;
        (void)!read(timer, &count, sizeof count);
    });
}

// Each of these would hang, or be cut short, if the clock stood or ran at the wrong time.
static void threads()
{
    auto pause = [] { std::this_thread::sleep_for(PAUSE); };
    std::thread beside([&] { measure("beside_launches", pause); });
    for (int i = 0; i < 4; i++)
        launch();
    beside.join();

    std::atomic<bool> is_over = false;
    std::thread timer([&] { measure("beside_queries", pause), is_over = true; });
    while (!is_over)
        cudaStreamQuery(0);
    timer.join();

    int *flag;
    cudaMallocHost(&flag, sizeof *flag);
    *flag = 0;
    await<<<1, 1>>>(flag);
    std::thread helper([&] { measure("awaited", pause), *flag = 1; });
    cudaDeviceSynchronize();
    helper.join();

    measure("child", [&] {
        if (!fork())
            pause(), _exit(0);
        wait(nullptr);
    });
}

static void order()
{
    std::atomic<bool> is_over = false;
    std::atomic<double> latest[2] = {};
    std::atomic<int> reversals = 0;
    auto look = [&] {
        for (int i = 0; i < 2; i++) {
            double before = latest[i], time = read_clock(i ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC);
            reversals += time < before;
            latest[i] = time;
        }
    };
    std::thread reader([&] { while (!is_over) look(); });
    for (int i = 0; i < 2000; i++)
        add<<<1, 32>>>(values, i), look(), cudaDeviceSynchronize(), look();
    is_over = true;
    reader.join();
    printf("reversals %d\n", reversals.load());
}

static void endless()
{
    for (;;)
        launch();
}

int main(int, char **arguments)
{
    cudaMalloc(&values, N * sizeof *values);
    std::map<std::string, void (*)()> scenes = {{"every_clock", every_clock}, {"overlap", overlap}, {"rounds", rounds},
        {"waits", waits}, {"threads", threads}, {"order", order}, {"endless", endless}};
    scenes.at(arguments[1])();
}
