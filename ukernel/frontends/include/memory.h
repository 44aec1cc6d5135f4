#ifndef _UKERNEL_MEMORY_H
#define _UKERNEL_MEMORY_H
#include <string.h>
#endif
