#ifndef _UKERNEL_STDALIGN_H
#define _UKERNEL_STDALIGN_H
#if __STDC_VERSION__ <= 201710L
#define alignas _Alignas
#define alignof _Alignof
#endif
#endif
