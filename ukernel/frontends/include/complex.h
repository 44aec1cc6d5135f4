#ifndef _UKERNEL_COMPLEX_H
#define _UKERNEL_COMPLEX_H
#define complex _Complex
#define I (__extension__ 1.0iF)
double creal(double complex);
double cimag(double complex);
double cabs(double complex);
double carg(double complex);
double complex conj(double complex);
double complex cexp(double complex);
double complex csqrt(double complex);
#endif
