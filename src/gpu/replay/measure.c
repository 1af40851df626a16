// Times a launch, and measures the power that the card draws while it repeats one. NVML is loaded
// only for that, and is only read.
#include "gpu/replay/rig.h"

#include "process/process.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    // A shorter launch is repeated, so that the stopwatch's own cost fades.
    SHORTEST_SAMPLE_US = 100,
    MOST_REPEATS = 16,
    BATCH_US = 10000,
    SETTLING_TICKS = 2, // of the energy counter, which moves about ten times a second
    MEASURED_TICKS = 3,
    LONGEST_WATCH_SECONDS = 3,
};

// NVML's energy counter for one card. Its few functions are declared here, since most toolkits come
// without nvml.h. They yield zero for success.
typedef struct Meter {
    void *device;
    int (*read_millijoules)(void *device, unsigned long long *total);
    double watts;
    atomic_bool done;
} Meter;

static void prepare(Rig *rig, const RigLaunch *loaded)
{
    rig_restore(rig);
    rig_move_variables(rig, loaded, true);
}

// Whether launches can follow each other with nothing between them.
static bool repeats_freely(const Rig *rig)
{
    ARRAY_EACH (span, &rig->spans)
        if (span->restored)
            return false;
    return !rig->settings->cold_caches;
}

double rig_time_us(Rig *rig, const RigLaunch *loaded)
{
    double original_us = rig->notes->original_us;
    uint32_t repeats = 1;
    if (original_us && repeats_freely(rig))
        repeats = MIN(MAX(SHORTEST_SAMPLE_US / original_us, 1), MOST_REPEATS);
    prepare(rig, loaded);
    rig_launch(rig, loaded); // to warm up
    prepare(rig, loaded);
    if (rig->settings->cold_caches)
        card_launch(&rig->card, rig->evict, rig->evict_size / CARD_EVICT_BLOCK_BYTES,
                    CARD_EVICT_THREADS, (void *[]){&rig->evict_buffer});
    card_start(&rig->card, repeats);
    for (uint32_t i = 0; i < repeats; i++)
        rig_launch(rig, loaded);
    return card_stop_us(&rig->card) / repeats;
}

static bool open_meter(Meter *meter, const char *bus)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    if (!library)
        return false;
    int (*start)(void) = dlsym(library, "nvmlInit_v2");
    int (*find)(const char *, void **) = dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
    meter->read_millijoules = dlsym(library, "nvmlDeviceGetTotalEnergyConsumption");
    return start && find && meter->read_millijoules && !start() && !find(bus, &meter->device);
}

// Measures the power from one move of the counter to a later one, since only then is the time of a
// reading known.
static void *watch_meter(void *context)
{
    Meter *meter = context;
    unsigned long long total = 0, last = 0, first = 0;
    double start = 0, deadline = process_clock() + LONGEST_WATCH_SECONDS;
    for (int ticks = -1;
         process_clock() < deadline && !meter->read_millijoules(meter->device, &total);
         last = total, usleep(200)) {
        if (total == last)
            continue;
        if (++ticks == SETTLING_TICKS) {
            first = total;
            start = process_clock();
        } else if (ticks == SETTLING_TICKS + MEASURED_TICKS) {
            meter->watts = (double)(total - first) / 1000 / (process_clock() - start);
            break;
        }
    }
    meter->done = true;
    return NULL;
}

bool rig_watts(Rig *rig, const RigLaunch *loaded, double *watts, Error *error)
{
    Meter meter = {0};
    pthread_t watcher;
    if (open_meter(&meter, rig->card.facts.bus) &&
        !pthread_create(&watcher, NULL, watch_meter, &meter)) {
        uint32_t batch = MIN(MAX(BATCH_US / rig->notes->original_us, 1), 500);
        while (!meter.done && CARD_CALL(&rig->card, cuStreamSynchronize, rig->card.stream)) {
            for (uint32_t i = 0; i < batch; i++) {
                prepare(rig, loaded);
                rig_launch(rig, loaded);
            }
        }
        pthread_join(watcher, NULL);
    }
    *watts = meter.watts;
    return *watts > 0 || error_set(error, "NVML gives no energy counter for this card");
}
