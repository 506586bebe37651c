"""Adaptive quadrature of many integrals at once, with what OpenCL C forbids: recursion, a function
pointer and the heap."""

import numpy as np
from scipy import integrate

import pyvcl as vcl

integrate_all = vcl.HostKernel(
    r"""
    #include <math.h>
    #include <stdlib.h>

    typedef double (*integrand)(double x, double p);
    static double peak(double x, double p) { return 1 / (1 + p * p * (x - 0.3) * (x - 0.3)); }
    static double wave(double x, double p) { return sqrt(x) * cos(p * x); }
    static const integrand integrands[] = {peak, wave};

    enum { LEVELS = 5, LEAST_DEPTH = 3, MOST_DEPTH = 40 };

    /* Romberg's method on one interval. `row` is scratch space for the latest row of its table. */
    static double romberg(integrand f, double p, double a, double b, double *row, double *error) {
        row[0] = (b - a) * (f(a, p) + f(b, p)) / 2;
        for (int level = 1; level < LEVELS; level++) {
            double step = (b - a) / (1 << level), sum = 0, above = row[0];
            for (int i = 1; i < 1 << level; i += 2)
                sum += f(a + i * step, p);
            row[0] = above / 2 + step * sum;
            for (int k = 1; k <= level; k++) {
                double better = row[k - 1] + (row[k - 1] - above) / ((1 << 2 * k) - 1);
                *error = fabs(better - above);
                above = row[k];
                row[k] = better;
            }
        }
        return row[LEVELS - 1];
    }

    static double adapt(integrand f, double p, double a, double b, double tolerance, int depth,
                        double *row) {
        double error, area = romberg(f, p, a, b, row, &error), middle = (a + b) / 2;
        if (depth == MOST_DEPTH || (depth >= LEAST_DEPTH && error < tolerance))
            return area;
        return adapt(f, p, a, middle, tolerance / 2, depth + 1, row) +
               adapt(f, p, middle, b, tolerance / 2, depth + 1, row);
    }

    void integrate_all(int64_t begin, int64_t end, double *areas, const double *parameters,
                       int which, double tolerance) {
        double *row = calloc(LEVELS, sizeof *row);
        for (int64_t i = begin; i < end; i++)
            areas[i] = row ? adapt(integrands[which], parameters[i], 0, 1, tolerance, 0, row) : NAN;
        free(row);
    }
    """,
    "integrate_all",
)

INTEGRANDS = {
    "peak": lambda x, p: 1 / (1 + (p * (x - 0.3)) ** 2),
    "wave": lambda x, p: np.sqrt(x) * np.cos(p * x),
}


def main():
    parameters = np.linspace(1, 100, 100)
    for which, (name, f) in enumerate(INTEGRANDS.items()):
        areas = vcl.empty(parameters.size)
        integrate_all(areas, parameters, which, 1e-10, size=parameters.size)
        expected = [integrate.quad(f, 0, 1, (p,), epsabs=1e-11, limit=200)[0] for p in parameters]
        error = np.abs(np.asarray(areas) - expected).max()
        assert error < 1e-9, error
        print(f"host, {name}: {parameters.size} integrals within {error:.0e} of SciPy's")


if __name__ == "__main__":
    main()
