#ifndef _UKERNEL_ALLOCA_H
#define _UKERNEL_ALLOCA_H
#define alloca(size) __builtin_alloca(size)
#endif
