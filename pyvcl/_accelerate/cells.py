"""`%pyvcl on`: rewrites each cell of a notebook."""

import ast
import builtins
from typing import Any

from .. import _core
from . import lines
from . import start as start
from .rewrite import Loop, Rewriter, copied
from .scopes import scope_of

# IPython compiles the tree itself, so sites cannot be put among the code's constants. They are
# found under a built-in name that no program can spell.
_NAME = "@pyvcl"
_SITES: list[_core.Site] = []


class CellRewriter(ast.NodeTransformer):
    """For `shell.ast_transformers`, which `%time` and `%timeit` apply too."""

    def __init__(self, shell: Any) -> None:
        self._shell, self._scope = shell, scope_of(frozenset(), True)
        setattr(builtins, _NAME, _SITES)

    def visit(self, node: ast.AST) -> ast.AST:
        if not isinstance(node, ast.Module) or not node.body:
            return node
        rewriter = Rewriter(self._make_site)
        # IPython shows the value of an expression at the top of the cell, so those stay there.
        shows_all = self._shell.ast_node_interactivity == "all"
        body: list[ast.stmt] = []
        waiting: list[ast.stmt] = []
        for statement in node.body:
            is_last = statement is node.body[-1]
            if isinstance(statement, ast.Expr) and (is_last or shows_all):
                value = rewriter.finished(statement.value, "display")
                body += [*rewriter.unit(waiting), copied(statement, value=value)]
                waiting = []
            elif is_last and self._shell.ast_node_interactivity == "last_expr_or_assign":
                body += [*rewriter.unit(waiting), statement]
                waiting = []
            else:
                waiting.append(statement)
        return copied(node, body=body + rewriter.unit(waiting))

    def finish(self) -> None:
        """For when a cell's last expression has raised."""
        self._scope.site(0).leave(True)

    def _make_site(self, line: int, loop: Loop | None) -> ast.expr:
        number = lines.number_of(lines.Line(self._cell(), line, "__main__"))
        _SITES.append(self._scope.site(number, *loop or ()))
        return ast.Subscript(ast.Name(_NAME, ast.Load()), ast.Constant(len(_SITES) - 1), ast.Load())

    def _cell(self) -> str:
        """The shell's own count is ahead by now in some releases."""
        return f"In[{len(self._shell.history_manager.input_hist_raw) - 1}]"
