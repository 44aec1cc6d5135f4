#ifndef _UKERNEL_LOCALE_H
#define _UKERNEL_LOCALE_H
#include <stddef.h>
#define LC_CTYPE 0
#define LC_NUMERIC 1
#define LC_ALL 6
char *setlocale(int, const char *);
#endif
