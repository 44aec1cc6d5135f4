#ifndef _UKERNEL_STRINGS_H
#define _UKERNEL_STRINGS_H
#include <stddef.h>
int bcmp(const void *, const void *, size_t);
void bzero(void *, size_t);
int ffs(int);
int strcasecmp(const char *, const char *);
int strncasecmp(const char *, const char *, size_t);
#endif
