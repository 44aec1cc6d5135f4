#ifndef _UKERNEL_MATH_H
#define _UKERNEL_MATH_H
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#define M_E 2.7182818284590452354
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_SQRT2 1.41421356237309504880
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#define fpclassify(x) __builtin_fpclassify(0, 1, 4, 3, 2, x)
#define isnan(x) __builtin_isnan(x)
#define isinf(x) __builtin_isinf(x)
#define isfinite(x) __builtin_isfinite(x)
#define isnormal(x) __builtin_isnormal(x)
#define signbit(x) __builtin_signbit(x)
#define isgreater(x, y) __builtin_isgreater(x, y)
#define isgreaterequal(x, y) __builtin_isgreaterequal(x, y)
#define isless(x, y) __builtin_isless(x, y)
#define islessequal(x, y) __builtin_islessequal(x, y)
#define islessgreater(x, y) __builtin_islessgreater(x, y)
#define isunordered(x, y) __builtin_isunordered(x, y)
typedef float float_t;
typedef double double_t;
/* Each function comes for double, float and long double. */
#define __ONE(name) double name(double); float name##f(float); long double name##l(long double);
#define __TWO(name) \
  double name(double, double); float name##f(float, float); \
  long double name##l(long double, long double);
__ONE(acos) __ONE(acosh) __ONE(asin) __ONE(asinh) __ONE(atan) __ONE(atanh) __ONE(cbrt) __ONE(ceil)
__ONE(cos) __ONE(cosh) __ONE(erf) __ONE(erfc) __ONE(exp) __ONE(exp2) __ONE(expm1) __ONE(fabs)
__ONE(floor) __ONE(lgamma) __ONE(log) __ONE(log10) __ONE(log1p) __ONE(log2) __ONE(logb)
__ONE(nearbyint) __ONE(rint) __ONE(round) __ONE(sin) __ONE(sinh) __ONE(sqrt) __ONE(tan) __ONE(tanh)
__ONE(tgamma) __ONE(trunc) __TWO(atan2) __TWO(copysign) __TWO(fdim) __TWO(fmax) __TWO(fmin)
__TWO(fmod) __TWO(hypot) __TWO(nextafter) __TWO(pow) __TWO(remainder)
#undef __ONE
#undef __TWO
double fma(double, double, double);
double frexp(double, int *);
double ldexp(double, int);
double scalbn(double, int);
double modf(double, double *);
double nan(const char *);
long lround(double);
long lrint(double);
long long llround(double);
float fmaf(float, float, float);
float frexpf(float, int *);
float ldexpf(float, int);
float scalbnf(float, int);
float modff(float, float *);
float nanf(const char *);
long lroundf(float);
long lrintf(float);
long long llroundf(float);
#endif
