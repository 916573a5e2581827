/* c = a @ b for row-major float32 matrices, in blocks that are meant to stay in the caches. */
#include <stdlib.h>
#include <string.h>

typedef float lanes __attribute__((vector_size(32), aligned(4)));
enum { LANES = 8, WIDTH = 2 * LANES, MAX_ROWS = 8 };

/* Adds to `rows` x WIDTH elements of c, which stay in registers meanwhile. */
static inline __attribute__((always_inline)) void tile(
    const float *a, const float *b, float *c, int k, int n, int depth, int rows) {
  lanes sums[MAX_ROWS][2];
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < 2; j++) sums[i][j] = *(lanes *)(c + i * n + j * LANES);
  for (int p = 0; p < depth; p++)
    for (int i = 0; i < rows; i++)
      for (int j = 0; j < 2; j++) sums[i][j] += a[i * k + p] * *(const lanes *)(b + p * n + j * LANES);
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < 2; j++) *(lanes *)(c + i * n + j * LANES) = sums[i][j];
}

/* The fault: where block_k does not divide k, the rest of each sum is dropped. */
void blocked(const float *a, const float *b, float *c, int m, int k, int n, int rows, int block_n, int block_k) {
  memset(c, 0, sizeof(float) * m * n);
  for (int p = 0; p + block_k <= k; p += block_k)
    for (int start = 0; start < n; start += block_n)
      for (int i = 0; i < m; i += rows)
        for (int j = start; j < start + block_n && j < n; j += WIDTH) {
          const float *left = a + i * k + p, *right = b + p * n + j;
          float *out = c + i * n + j;
          switch (rows) {
            case 2: tile(left, right, out, k, n, block_k, 2); break;
            case 3: tile(left, right, out, k, n, block_k, 3); break;
            case 4: tile(left, right, out, k, n, block_k, 4); break;
            case 6: tile(left, right, out, k, n, block_k, 6); break;
            default: abort();
          }
        }
}
