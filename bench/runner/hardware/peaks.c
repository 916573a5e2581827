/* Measures the fastest arithmetic and memory traffic that some cores reach together.
 *
 * Usage: peaks SECONDS CORE[,CORE...] BYTES...
 * Each BYTES is the size of each thread's buffer for one level of the memory.
 * Prints a line for each peak: its name or level, and the operations or bytes in a nanosecond.
 *
 * Every kernel gets many short blocks, spread over the whole time, and the fastest counts.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

/* CHAINS independent sums cover the latency of each unit, and fit in the registers. */
#if defined(__AVX512F__)
enum { WIDTH = 64, CHAINS = 24 };
#elif defined(__AVX__)
enum { WIDTH = 32, CHAINS = 12 };
#elif defined(__aarch64__)
enum { WIDTH = 16, CHAINS = 24 };
#else
enum { WIDTH = 16, CHAINS = 12 };
#endif
enum { STEPS = 20000, MIN_BLOCK_BYTES = 8 << 20, HUGE_PAGE = 2 << 20, MAX_KERNELS = 64 };
static const double TURN_NS = 4e6; /* that a kernel runs before the next; long enough to warm its cache */

typedef float f32 __attribute__((vector_size(WIDTH)));
typedef double f64 __attribute__((vector_size(WIDTH)));
typedef long long bits __attribute__((vector_size(WIDTH)));

/* Makes the compiler hold a value in a register, and forget what it knows of it. */
#ifdef __aarch64__
#define OPAQUE(value) __asm__ volatile("" : "+w"(value))
#else
#define OPAQUE(value) __asm__ volatile("" : "+v"(value))
#endif
#define UNROLLED _Pragma("GCC unroll 32")

/* A function that returns the operations that it made. */
#define ARITHMETIC(name, sum_type, factor_type, operations, step)  \
    static double name(char *unused, size_t size) {                \
        sum_type sums[CHAINS];                                     \
        factor_type a = (factor_type)(bits){0}, b = a;             \
        UNROLLED for (int i = 0; i < CHAINS; i++) sums[i] = (sum_type)(bits){0}; \
        OPAQUE(b);                                                 \
        for (int n = 0; n < STEPS; n++) {                          \
            UNROLLED for (int i = 0; i < CHAINS; i++) {            \
                sum_type sum = sums[i];                            \
                OPAQUE(a);                                         \
                sum = step;                                        \
                OPAQUE(sum);                                       \
                sums[i] = sum;                                     \
            }                                                      \
        }                                                          \
        return (double)STEPS * CHAINS * (operations);              \
    }

ARITHMETIC(fma_float32, f32, f32, WIDTH / 2, sum + a * b)
ARITHMETIC(fma_float64, f64, f64, WIDTH / 4, sum + a * b)
#ifdef __AVX512BF16__
ARITHMETIC(dot_bfloat16, __m512, __m512bh, 64, _mm512_dpbf16_ps(sum, a, b))
#endif
#ifdef __AVX512FP16__
ARITHMETIC(fma_float16, __m512h, __m512h, 64, _mm512_fmadd_ph(a, b, sum))
#endif

#ifdef __AMX_BF16__
static double tile_bfloat16(char *unused, size_t size) {
    static const unsigned char layout[64] __attribute__((aligned(64))) = {
        [0] = 1, /* eight tiles, each of 16 rows of 64 bytes */
        [16] = 64, 0, 64, 0, 64, 0, 64, 0, 64, 0, 64, 0, 64, 0, 64, 0,
        [48] = 16, 16, 16, 16, 16, 16, 16, 16,
    };
    _tile_loadconfig(layout);
    for (int n = 0; n < STEPS / 4; n++) {
        _tile_dpbf16ps(0, 4, 6);
        _tile_dpbf16ps(1, 4, 7);
        _tile_dpbf16ps(2, 5, 6);
        _tile_dpbf16ps(3, 5, 7);
    }
    _tile_release();
    return (double)STEPS * 2 * 16 * 16 * 32;
}
#endif

/* Each of these passes over a buffer once, and returns the bytes read and written. */
static double read_all(char *buffer, size_t size) {
    for (volatile bits *at = (bits *)buffer; (char *)at < buffer + size; at += 8) {
        UNROLLED for (int i = 0; i < 8; i++) (void)at[i];
    }
    return size;
}

/* Eight distant streams keep more requests in flight than one does. */
static double read_streams(char *buffer, size_t size) {
    size_t stride = size / 8 / WIDTH - 64 / WIDTH * 9; /* so that the streams fall in different cache sets */
    for (volatile bits *at = (bits *)buffer; at < (bits *)buffer + stride; at++) {
        UNROLLED for (int i = 0; i < 8; i++) (void)at[i * stride];
    }
    return 8.0 * stride * WIDTH;
}

static double update(char *buffer, size_t size) {
    for (volatile bits *at = (bits *)buffer; (char *)at < buffer + size; at += 8) {
        UNROLLED for (int i = 0; i < 8; i++) at[i] = ~at[i];
    }
    return 2.0 * size;
}

static double fill(char *buffer, size_t size) {
    memset(buffer, 1, size);
    return size;
}

static double copy(char *buffer, size_t size) {
    memcpy(buffer + size / 2, buffer, size / 2);
    return size;
}

typedef double (*Function)(char *, size_t);
static struct Kernel {
    const char *name; /* NULL for one that moves memory */
    Function run;
    int level;
    size_t size;
    double best;
} kernels[MAX_KERNELS];
static int kernel_count, thread_count, cores[CPU_SETSIZE];
static size_t buffer_size;
static double duration_ns;

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

/* Waits for all threads, and returns the time at which the last one arrived. */
static double meet(void) {
    static atomic_int arrived, meetings;
    static double met_ns;
    int before = meetings;
    if (++arrived == thread_count) {
        arrived = 0;
        met_ns = now_ns();
        meetings++;
    }
    while (meetings == before) {}
    return met_ns;
}

static void *measure(void *index) {
    cpu_set_t own;
    CPU_ZERO(&own);
    CPU_SET(cores[(long)index], &own);
    sched_setaffinity(0, sizeof own, &own);
    char *buffer = aligned_alloc(HUGE_PAGE, buffer_size);
    if (!buffer) {
        perror("cannot allocate its buffers");
        exit(1);
    }
    madvise(buffer, buffer_size, MADV_HUGEPAGE);
    memset(buffer, 1, buffer_size);
    for (double now = meet(), end = now + duration_ns; now < end;) {
        for (struct Kernel *kernel = kernels; kernel < kernels + kernel_count; kernel++) {
            size_t passes = kernel->name ? 1 : 1 + MIN_BLOCK_BYTES / kernel->size;
            for (double turn_end = now + TURN_NS; now < turn_end;) {
                double began = now, amount = 0;
                for (size_t pass = 0; pass < passes; pass++) {
                    amount += kernel->run(buffer, kernel->size);
                    __asm__ volatile("" ::: "memory");
                }
                now = meet();
                double rate = amount * thread_count / (now - began);
                if (!index && rate > kernel->best) kernel->best = rate;
            }
        }
    }
    return NULL;
}

static void add(const char *name, Function run, int level, size_t size) {
    kernels[kernel_count++] = (struct Kernel){name, run, level, size};
}

int main(int count, char **arguments) {
    for (char *core = strtok(arguments[2], ","); core; core = strtok(NULL, ",")) cores[thread_count++] = atoi(core);
    for (int level = 0; level < count - 3; level++) {
        size_t size = strtoull(arguments[3 + level], NULL, 10) / 4096 * 4096;
        Function moves[] = {read_all, read_streams, update, fill, copy};
        for (size_t i = 0; i < sizeof moves / sizeof *moves; i++) add(NULL, moves[i], level, size);
        if (size > buffer_size) buffer_size = (size / HUGE_PAGE + 1) * HUGE_PAGE;
    }
    add("float32", fma_float32, 0, 0);
    add("float64", fma_float64, 0, 0);
#ifdef __AVX512BF16__
    add("avx512_bf16", dot_bfloat16, 0, 0);
#endif
#ifdef __AVX512FP16__
    add("avx512_fp16", fma_float16, 0, 0);
#endif
#ifdef __AMX_BF16__
    enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 }; /* from Linux's arch_prctl */
    if (!syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA)) add("amx_bf16", tile_bfloat16, 0, 0);
#endif
    duration_ns = atof(arguments[1]) * 1e9;
    pthread_t threads[CPU_SETSIZE];
    for (long i = 1; i < thread_count; i++) {
        if (pthread_create(&threads[i], NULL, measure, (void *)i)) {
            fputs("cannot start its threads\n", stderr);
            return 1;
        }
    }
    measure(0);
    for (int i = 1; i < thread_count; i++) pthread_join(threads[i], NULL);
    for (struct Kernel *kernel = kernels; kernel < kernels + kernel_count; kernel++) {
        if (kernel->name) printf("%s %g\n", kernel->name, kernel->best);
        else printf("%d %g\n", kernel->level, kernel->best);
    }
    return 0;
}
