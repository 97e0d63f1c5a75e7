/* Preloaded, it makes every path seem to lie on NFS. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

__attribute__((visibility("default"))) int statfs(const char *path, struct statfs *about) {
  (void)path;
  memset(about, 0, sizeof *about);
  about->f_type = 0x6969;
  return 0;
}

/* There, a shared lock on a file needs it open for reading, and an exclusive one for writing. */
__attribute__((visibility("default"))) int flock(int descriptor, int operation) {
  struct stat about;
  int mode = fcntl(descriptor, F_GETFL) & O_ACCMODE;
  int is_unfit = (operation & LOCK_SH && mode == O_WRONLY) || (operation & LOCK_EX && mode == O_RDONLY);
  if (is_unfit && fstat(descriptor, &about) == 0 && S_ISREG(about.st_mode)) {
    errno = EBADF;
    return -1;
  }
  return (int)syscall(SYS_flock, descriptor, operation);
}
