/* Preloaded, it makes every path seem to lie on NFS. */
#include <string.h>
#include <sys/vfs.h>

__attribute__((visibility("default"))) int statfs(const char *path, struct statfs *about) {
  (void)path;
  memset(about, 0, sizeof *about);
  about->f_type = 0x6969;
  return 0;
}
