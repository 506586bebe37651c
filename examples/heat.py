"""A chip warms a copper heat sink in still air, by implicit steps.

python examples/heat.py [PICTURE [SIDE]]     It needs SciPy, PyAMG and matplotlib.

Copper spreads heat so quickly that explicit steps would have to be microseconds long. Each implicit
step is a second, and solves one sparse system by conjugate gradients with multigrid.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import scipy.sparse as sp

import pyvcl as vcl
from pyvcl.sparse.linalg import amg, cg

picture = sys.argv[1] if len(sys.argv) > 1 else "heat.png"
n = int(sys.argv[2]) if len(sys.argv) > 2 else 600
WIDTH, STEP, STEPS = 0.1, 1.0, 30  # Metres, seconds, and a count.

y, x = (np.mgrid[:n, :n] + 0.5) / n
is_base = (abs(x - 0.5) < 0.3875) & (abs(y - 0.15) < 0.03)
is_fin = (abs(x - 0.5) < 0.3875) & (abs(y - 0.45) < 0.3) & (abs((x + 0.0125) * 8 % 1 - 0.1) < 0.1)
conductivity = np.where(is_base | is_fin, 400, 0.026).ravel()  # W / m K
capacity = np.where(is_base | is_fin, 3.4e6, 1.2e3).ravel()  # J / m^3 K
power = np.where(is_base & (abs(x - 0.4) < 0.1), 4e7, 0).ravel()  # W / m^3

# Each row of `across` is the difference between two neighbouring cells. No heat leaves the box.
line = sp.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(n - 1, n))
across = sp.vstack([sp.kron(line, sp.eye_array(n)), sp.kron(sp.eye_array(n), line)]).tocsr()
conductance = 2 / (abs(across) @ (1 / conductivity)) * (n / WIDTH) ** 2
matrix = sp.diags_array(capacity / STEP) + across.T @ sp.diags_array(conductance) @ across

A = vcl.sparse.csr_array(matrix)
M = amg(A)
inertia, source, rise = vcl.asarray(capacity / STEP), vcl.asarray(power), vcl.zeros(n * n)
for _ in range(STEPS):
    rise, info = cg(A, inertia * rise + source, x0=rise, rtol=1e-8, M=M)
    if info != 0:
        sys.exit(f"a step did not converge in {info} iterations")

stored = float(inertia @ rise) / (STEPS * power.sum())
print(f"The chip is {float(rise.max()):.1f} K warmer. The box holds {stored:.2%} of its heat.")

figure, axes = plt.subplots(figsize=(5, 4), layout="constrained")
shown = axes.imshow(rise.reshape(n, n), origin="lower", cmap="inferno", extent=(0, 10, 0, 10))
axes.contour(10 * x, 10 * y, is_base | is_fin, [0.5], colors="white", linewidths=0.5)
axes.set(xlabel="cm", ylabel="cm")
figure.colorbar(shown, label=f"K warmer after {STEPS * STEP:.0f} s")
figure.savefig(picture, dpi=80)
