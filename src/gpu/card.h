// A *card* is the first visible GPU, opened for warplint's own measurements: a context, a stream
// and a stopwatch.
//
// A measurement is a long row of driver calls, any of which can fail. So failure sticks, as it does
// in the driver itself: the first one fills the card's error, later calls do nothing, and the
// caller looks at `failed` once at the end.
#pragma once

#include "gpu/driver.h"
#include "support/bits.h"
#include "support/file.h"

#define CARD_REPLAY_KERNELS "assets/gpu/replay.cu"

// The kernel in that file that empties L2, by reading a buffer of card_evict_size bytes.
#define CARD_EVICT_KERNEL "warplint_evict"
enum { CARD_EVICT_THREADS = 256, CARD_EVICT_BLOCK_BYTES = 16 * CARD_EVICT_THREADS };

static inline uint64_t card_evict_size(uint64_t l2_bytes)
{
    return round_up(4 * l2_bytes, CARD_EVICT_BLOCK_BYTES);
}

typedef struct CardFacts {
    char name[128]; // "NVIDIA H100 80GB HBM3"
    char bus[32];   // its PCI address, by which NVML knows it
    unsigned architecture;
    int cuda_version; // of the driver: 13000 for 13.0
} CardFacts;

typedef struct Card {
    CardFacts facts;
    CUdevice device;
    CUcontext context;
    CUstream stream;
    CUevent start, stop;
    CUfunction hold; // see card_start
    Error *error;
    bool failed;
} Card;

// Calls the driver, unless an earlier call has failed. Yields whether all is still well.
#define CARD_CALL(card, function, ...) \
    card_note(card, (card)->failed ? CUDA_SUCCESS : driver.function(__VA_ARGS__), #function)

bool card_note(Card *card, CUresult result, const char *call);

// Finds out what the card is. It asks in a child process, since a process that has started the
// driver cannot fork another that uses it. With no GPU or driver, the error is one line that says
// so.
bool card_identify(CardFacts *facts, Error *error);
// Compiles one of our files under assets/gpu/, with the kernels of common.cu before it.
bool card_compile(Arena *arena, const char *asset, unsigned architecture, Bytes *cubin,
                  Error *error);

// `cubin` is from card_compile. `error` must last as long as the card.
bool card_open(Card *card, Bytes cubin, CUmodule *module, Error *error);
// Frees everything that was made on the card.
void card_close(Card *card);

int card_attribute(Card *card, CUdevice_attribute attribute);
CUfunction card_function(Card *card, CUmodule module, const char *symbol);
CUdeviceptr card_allocate(Card *card, size_t size);
void card_launch(Card *card, CUfunction function, uint32_t blocks, uint32_t threads,
                 void **arguments);
// Waits for the stream, then copies.
void card_download(Card *card, void *to, CUdeviceptr from, size_t size);

// These two time what is put on the stream between them. The stream is first held for long enough
// to queue that many `calls`, so that the host's speed plays no part.
void card_start(Card *card, uint32_t calls);
double card_stop_us(Card *card);
