#ifndef _UKERNEL_STDNORETURN_H
#define _UKERNEL_STDNORETURN_H
#define noreturn _Noreturn
#endif
