#ifndef _UKERNEL_MALLOC_H
#define _UKERNEL_MALLOC_H
#include <stdlib.h>
#endif
