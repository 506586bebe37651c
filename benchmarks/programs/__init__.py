"""A dozen whole programs in plain NumPy, written as their users write them.

Each comes with a function that makes its arguments, such that the largest array in the program
has about `n` elements. Programs may change their arguments.
"""

from . import fields, learning, particles, solvers

PROGRAMS = {
    program.__name__: (program, getattr(module, f"{program.__name__}_arguments"))
    for module, programs in [
        (fields, [fields.heat_2d, fields.wave_3d, fields.cavity_flow, fields.lattice_boltzmann]),
        (particles, [particles.n_body, particles.mandelbrot, particles.asian_option]),
        (solvers, [solvers.conjugate_gradients, solvers.cholesky, solvers.recurrence]),
        (learning, [learning.neural_network, learning.k_means]),
    ]
    for program in programs
}
