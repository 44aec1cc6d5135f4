#ifndef _UKERNEL_SYS_TYPES_H
#define _UKERNEL_SYS_TYPES_H
#include <stddef.h>
typedef long ssize_t, off_t, time_t, clock_t;
typedef int pid_t;
typedef unsigned uid_t, gid_t, mode_t;
#endif
