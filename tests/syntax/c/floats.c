const double weights[3] = {0.1, -1e300, 1.0 / 3};
struct pair { float x, y; };

double weighed(int i, float x) { return weights[i] * x + 0.1f; }
float clamp(float x) { return x < 0 ? -0.0f : x > 1e10f ? __builtin_inff() : x; }
int rounded(double x) { return __builtin_floor(__builtin_fabs(x) + 0.5); }
float least(float a, float b) { return __builtin_fminf(a, -b); }
struct pair halved(struct pair p, unsigned n) { return (struct pair){p.x / 2, p.y / n}; }
_Float16 small(_Float16 x) { return x * (_Float16)1.5; }
