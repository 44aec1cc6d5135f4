#ifndef _UKERNEL_SETJMP_H
#define _UKERNEL_SETJMP_H
typedef long jmp_buf[25];
int setjmp(jmp_buf) __attribute__((__returns_twice__));
_Noreturn void longjmp(jmp_buf, int);
#endif
