// expect: ub
#include <limits.h>
#include <stdio.h>
int quotient(int a, int b) { return a / b; } /* here */
int main(void) { printf("%d\n", quotient(INT_MIN, -1)); }
