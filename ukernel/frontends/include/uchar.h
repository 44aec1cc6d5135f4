#ifndef _UKERNEL_UCHAR_H
#define _UKERNEL_UCHAR_H
#include <stddef.h>
typedef unsigned short char16_t;
typedef unsigned char32_t;
#endif
