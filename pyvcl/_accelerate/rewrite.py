"""Rewrites a syntax tree so that its operations go through the core's hooks.

The change is to wrap operands: `a + b` becomes `site.operand(a) + b`, and `f(x)` becomes
`site.operand(f)(x)`. Python's own instruction then runs the hook, in the user's frame and at the
user's position. No name is added to any scope.

The tree is never changed, only copied in part. Nested functions and classes are left as they are:
each is rewritten when it is called, and stays the user's own code for everybody else.
"""

import ast
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

Node = TypeVar("Node", bound=ast.AST)
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Loop(NamedTuple):
    """A loop that has a site of its own. A comprehension has no `statement`."""

    statement: ast.For | ast.While | None = None
    tells_ending: bool = False
    makes_forecasts: bool = False


# Gives an expression for the site of a line: its usual one, or a new one for a loop.
SiteMaker = Callable[[int, Loop | None], ast.expr]

_PACED, _WHOLE, _INNER = range(3)  # vclpy_loop_kind
_CONSUMERS = frozenset({"sum", "min", "max", "any", "all", "list", "tuple"})
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
_NOWHERE = ast.Pass(lineno=-1, col_offset=-1, end_lineno=-1, end_col_offset=-1)
_FEW_ITEMS = 64
# Python nests at most 20 blocks, and a loop that can be compiled takes two.
_DEEPEST_COMPILED = 5


def copied(node: Node, **changes: Any) -> Node:
    copy = type(node).__new__(type(node))
    copy.__dict__.update(node.__dict__, **changes)
    return copy


def _at(place: Any, node: Node) -> Node:
    node.__dict__.update(
        lineno=place.lineno,
        col_offset=place.col_offset,
        end_lineno=place.end_lineno,
        end_col_offset=place.end_col_offset,
    )
    return node


def _start_of(node: Any) -> ast.Pass:
    """A place that is all on one line. Python moves a method's call to the line of its name."""
    line, column = node.lineno, node.col_offset
    return ast.Pass(lineno=line, col_offset=column, end_lineno=line, end_col_offset=column)


def _is_constant(node: ast.expr) -> bool:
    """Whether Python works it out while compiling."""
    if isinstance(node, ast.BinOp):
        return _is_constant(node.left) and _is_constant(node.right)
    if isinstance(node, ast.UnaryOp):
        return _is_constant(node.operand)
    if isinstance(node, ast.Tuple):
        return all(map(_is_constant, node.elts))
    return isinstance(node, ast.Constant)


def _depth_of(target: ast.expr) -> int:
    """How many times over assigning to it unpacks."""
    if isinstance(target, ast.Starred):
        return _depth_of(target.value)
    if isinstance(target, ast.Tuple | ast.List):
        return 1 + max(map(_depth_of, target.elts), default=0)
    return 0


def _is_short(iterable: ast.expr) -> bool:
    """Whether it is a literal sequence, or a small range."""
    if isinstance(iterable, ast.Tuple | ast.List):
        return not any(isinstance(item, ast.Starred) for item in iterable.elts)
    return (
        isinstance(iterable, ast.Call)
        and getattr(iterable.func, "id", None) == "range"
        and all(map(_is_constant, iterable.args))
        and all(
            abs(node.value) <= _FEW_ITEMS and not isinstance(node, ast.BinOp)
            for node in ast.walk(iterable)
            if isinstance(node, ast.Constant) and isinstance(node.value, int)
        )
    )


def _can_have_hooks(node: Comprehension) -> bool:
    """Only the outermost loop can go back to its own code, so any others have to be short."""
    first, *others = node.generators
    return not first.is_async and all(not each.is_async and _is_short(each.iter) for each in others)


def _makes_closures(node: Comprehension) -> bool:
    """They share its variables, so it cannot be run partly in one copy and partly in another."""
    inner = (each for child in ast.iter_child_nodes(node) for each in ast.walk(child))
    outermost = {*ast.walk(node.generators[0].iter)}
    return any(isinstance(x, ast.Lambda | ast.GeneratorExp) and x not in outermost for x in inner)


def _in_frozen_order(iterable: ast.expr) -> ast.expr:
    """A loop straight over a set of constants gets a frozenset, whose order may differ."""
    name = "@item"
    clause = ast.comprehension(_at(iterable, ast.Name(name, ast.Store())), iterable, [], 0)
    return _at(iterable, ast.ListComp(_at(iterable, ast.Name(name, ast.Load())), [clause]))


class _DropDeclarations(ast.NodeTransformer):
    """A name cannot be declared global after its first use, so a loop's copy must not try."""

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.Global | ast.Nonlocal):
            return _at(node, ast.Pass())
        if isinstance(node, (*_SCOPES, ast.expr)):
            return node
        lists = {name: list(value) for name, value in vars(node).items() if type(value) is list}
        return self.generic_visit(copied(node, **lists))


class Rewriter:
    def __init__(self, make_site: SiteMaker) -> None:
        self._make_site = make_site
        self._declarations = self._loop_depth = 0

    def function(self, node: Any, is_resumable: bool) -> Any:
        if isinstance(node, ast.Lambda):
            return copied(node, body=self.visit(node.body))
        return copied(node, body=self.unit(node.body) if is_resumable else self._block(node.body))

    def unit(self, body: list[ast.stmt]) -> list[ast.stmt]:
        """For code that no entry encloses, which has to end with a barrier of its own."""
        count = _count_preamble(body)
        if count == len(body):
            return body

        def leave(has_failed: bool) -> ast.stmt:
            call = self._hook("leave", _NOWHERE, has_failed, line=body[-1].lineno)
            return _at(_NOWHERE, ast.Expr(call))

        again = _at(_NOWHERE, ast.Raise(None, None))
        handler = _at(_NOWHERE, ast.ExceptHandler(None, None, [leave(True), again]))
        guarded = ast.Try(self._block(body[count:]), [handler], [], [leave(False)])
        return [*body[:count], _at(_NOWHERE, guarded)]

    def finished(self, node: ast.expr, cause: str) -> ast.expr:
        """An expression whose value leaves accelerated code."""
        return self._hook("barrier", node, cause, self.visit(node))

    def visit(self, node: Any) -> Any:
        """An expression's replacement; or a statement's, which may be a list."""
        method = getattr(self, f"_{type(node).__name__}", None)
        return self._children(node) if method is None else method(node)

    def _children(self, node: Node, **changes: Any) -> Node:
        for name in node._fields:
            value = getattr(node, name, None)
            if name in changes:
                continue
            if type(value) is list:
                changes[name] = self._block(value)
            elif isinstance(value, ast.AST) and value._fields:
                changes[name] = self.visit(value)
        return copied(node, **changes)

    def _block(self, nodes: Iterable[Any]) -> list[Any]:
        block: list[Any] = []
        for node in nodes:
            new = self.visit(node) if isinstance(node, ast.AST) else node
            block += new if type(new) is list else [new]
        return block

    # Calls of hooks

    def _hook(self, name: str, place: Any, *args: Any, line: int = 0, site: Any = None) -> ast.Call:
        start = _start_of(place)
        site = site or self._make_site(line or place.lineno, None)
        method = ast.Attribute(_at(start, copied(site)), name, ast.Load())
        values = [x if isinstance(x, ast.AST) else _at(start, ast.Constant(x)) for x in args]
        return _at(place, ast.Call(_at(start, method), values, []))  # type: ignore[arg-type]

    def _wrap(self, name: str, node: ast.expr, line: int = 0) -> ast.expr:
        return self._hook(name, node, self.visit(node), line=line)

    def _statement(self, name: str, node: ast.stmt, *args: Any, site: Any = None) -> ast.stmt:
        start = _start_of(node)
        return _at(start, ast.Expr(self._hook(name, start, *args, site=site)))

    def _unchanged(self, node: ast.expr, cause: str) -> ast.expr:
        return _at(
            node, ast.BoolOp(ast.Or(), [self._hook("barrier", _start_of(node), cause), node])
        )

    def _tested(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.BoolOp):
            return copied(node, values=[self._tested(value) for value in node.values])
        is_bool = isinstance(getattr(node, "op", None), ast.Not) or _is_identity(node)
        return self.visit(node) if is_bool or _is_constant(node) else self._wrap("tested", node)

    def _exposed(self, node: ast.expr) -> ast.expr:
        return node if _is_constant(node) else self._wrap("exposed", node)

    def _unpacked(self, node: ast.expr, depth: int = 1) -> ast.expr:
        return self._hook("unpacked", node, self.visit(node), depth)

    # Expressions

    def _Constant(self, node: ast.expr) -> ast.expr:
        return node

    _Name = _Constant

    def _BinOp(self, node: ast.BinOp) -> ast.expr:
        if _is_constant(node):
            return node
        return self._children(node, left=self._wrap("operand", node.left, node.lineno))

    def _UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if _is_constant(node):
            return node
        if isinstance(node.op, ast.Not):
            return copied(node, operand=self._tested(node.operand))
        return copied(node, operand=self._wrap("operand", node.operand, node.lineno))

    def _Compare(self, node: ast.Compare) -> ast.expr:
        if _is_identity(node):
            return self._children(node)
        *lefts, last = node.left, *node.comparators
        if len(node.ops) == 1 and isinstance(node.ops[0], ast.In | ast.NotIn):
            return self._children(node, comparators=[self._wrap("operand", last)])
        if any(isinstance(op, ast.In | ast.NotIn | ast.Is | ast.IsNot) for op in node.ops):
            return self._unchanged(node, "a chain of comparisons")
        first, *others = (self._wrap("operand", left) for left in lefts)
        return copied(node, left=first, comparators=[*others, self.visit(last)])

    def _BoolOp(self, node: ast.BoolOp) -> ast.expr:
        *tested, last = node.values
        return copied(node, values=[*map(self._tested, tested), self.visit(last)])

    def _IfExp(self, node: ast.IfExp | ast.If | ast.Assert) -> Any:
        return self._children(node, test=self._tested(node.test))

    _If = _Assert = _IfExp

    def _Attribute(self, node: ast.Attribute | ast.Subscript, role: str = "operand") -> Any:
        line = node.end_lineno if isinstance(node, ast.Attribute) else node.lineno
        return self._children(node, value=self._wrap(role, node.value, line or 0))

    _Subscript = _Attribute

    def _Call(self, node: ast.Call) -> ast.expr:
        if isinstance(node.func, ast.Attribute):
            return self._children(node, func=self._Attribute(node.func, "receiver"))
        if _consumes_a_generator(node):
            return self._consume(node)
        return self._children(node, func=self._wrap("operand", node.func, node.lineno))

    def _keyword(self, node: ast.keyword) -> ast.keyword:
        value = self.visit(node.value) if node.arg else self._wrap("iterated", node.value)
        return copied(node, value=value)

    def _Starred(self, node: ast.Starred) -> ast.expr:
        if isinstance(node.ctx, ast.Load):
            return copied(node, value=self._unpacked(node.value))
        return self._children(node)

    def _Dict(self, node: ast.Dict) -> ast.expr:
        pairs = zip(node.keys, node.values, strict=True)
        values = [
            self.visit(value) if key else self._wrap("iterated", value) for key, value in pairs
        ]
        return copied(node, keys=[key and self._exposed(key) for key in node.keys], values=values)

    def _Set(self, node: ast.Set) -> ast.expr:
        if any(isinstance(item, ast.Starred) for item in node.elts):
            return self._unchanged(node, "set")
        return copied(node, elts=[self._exposed(item) for item in node.elts])

    def _FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        return self._children(node, value=self._exposed(node.value))

    def _Yield(self, node: ast.Yield | ast.YieldFrom | ast.Await) -> ast.expr:
        cause = "await" if isinstance(node, ast.Await) else "yield"
        return copied(node, value=self.finished(node.value or _at(node, ast.Constant(None)), cause))

    _YieldFrom = _Await = _Yield

    def _Lambda(self, node: ast.Lambda) -> ast.expr:
        return copied(node, args=self._defaults(node.args))

    def _defaults(self, args: ast.arguments) -> ast.arguments:
        defaults, kw_defaults = self._block(args.defaults), self._block(args.kw_defaults)
        return copied(args, defaults=defaults, kw_defaults=kw_defaults)

    # Comprehensions

    def _items(self, iterable: ast.expr) -> ast.expr:
        is_literal = isinstance(iterable, ast.Set) and all(map(_is_constant, iterable.elts))
        return _in_frozen_order(iterable) if is_literal else self.visit(iterable)

    def _loop(self, node: ast.For | ast.comprehension, kind: int, site: Any = None) -> ast.expr:
        site = site or self._make_site(node.iter.lineno, Loop())
        arguments = self._items(node.iter), _depth_of(node.target), kind
        return self._hook("loop", node.iter, *arguments, site=site)

    def _with_hooks(self, node: Comprehension, source: ast.expr) -> ast.expr:
        clauses = [
            self._children(
                clause,
                iter=self._loop(clause, _INNER) if number else source,
                ifs=[self._tested(condition) for condition in clause.ifs],
            )
            for number, clause in enumerate(node.generators)
        ]
        if isinstance(node, ast.DictComp):
            return self._children(node, generators=clauses, key=self._exposed(node.key))
        if isinstance(node, ast.SetComp):
            return copied(node, generators=clauses, elt=self._exposed(node.elt))
        return self._children(node, generators=clauses)

    def _ListComp(self, node: ast.ListComp | ast.SetComp | ast.DictComp) -> ast.expr:
        if not _can_have_hooks(node):
            return self._unchanged(node, "a nested comprehension")
        first = node.generators[0]
        kind = _PACED if isinstance(node, ast.ListComp) and not _makes_closures(node) else _WHOLE
        hooked = self._with_hooks(node, self._loop(first, kind))
        return self._hook("joined", node, hooked, _over(node, self._hook("rest", first.iter)))

    _SetComp = _DictComp = _ListComp

    def _GeneratorExp(self, node: ast.GeneratorExp) -> ast.expr:
        """Whoever resumes it does so after a barrier."""
        if node.generators[0].is_async:
            return self._unchanged(node, "async for")
        items = node.generators[0].iter
        return _over(node, self._hook("unpacked", items, self._items(items), 1))

    def _consume(self, node: ast.Call) -> ast.expr:
        generator, *others = node.args
        assert isinstance(generator, ast.GeneratorExp)
        first = generator.generators[0]
        parameter = _at(generator, ast.arg("@items"))
        source = _at(first.iter, ast.Name(parameter.arg, ast.Load()))
        forms = [
            _at(generator, ast.Lambda(ast.arguments([], [parameter], None, [], [], None, []), form))
            for form in (self._with_hooks(generator, source), _over(generator, source))
        ]
        arguments = (
            _depth_of(first.target),
            *forms,
            node.func,
            self._items(first.iter),
            *self._block(others),
        )
        return self._hook("consume", node, *arguments, site=self._make_site(node.lineno, Loop()))

    # Statements

    def _Assign(self, node: ast.Assign) -> ast.stmt:
        depth = max(map(_depth_of, node.targets))
        is_a_display = isinstance(node.value, ast.Tuple | ast.List)
        if depth == 0 or (depth == 1 and is_a_display):
            return self._children(node)
        if len(node.targets) > 1:
            return self._children(node, value=self.finished(node.value, "unpacking"))
        return self._children(node, value=self._unpacked(node.value, depth))

    def _AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        if not isinstance(node.target, ast.Name):
            return self._children(node, target=self._Attribute(node.target, "updated"))
        present = self._wrap("in_place", copied(node.target, ctx=ast.Load()))
        value = _at(node, ast.BinOp(present, node.op, self.visit(node.value)))
        return _at(node, ast.Assign([node.target], value))

    def _AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        return self._children(node, annotation=node.annotation)

    def _Global(self, node: ast.stmt) -> ast.stmt:
        self._declarations += 1
        return node

    _Nonlocal = _Global

    def _forms(self, node: Any, **changes: Any) -> tuple[Any, Any]:
        """A loop with hooks, and as it was."""
        before = self._declarations
        self._loop_depth += 1
        hooked = self._children(node, **changes)
        self._loop_depth -= 1
        return hooked, node if self._declarations == before else _DropDeclarations().visit(node)

    def _site_of(self, node: ast.For | ast.While) -> ast.expr:
        returns = _returns_in(node.body)
        tells_ending = bool(node.orelse or returns)
        statement = node if self._loop_depth < _DEEPEST_COMPILED else _at(node, ast.Pass())
        runs_to_its_end = not (returns or _breaks_in(node.body))
        loop = Loop(statement, tells_ending, runs_to_its_end)  # type: ignore[arg-type]
        return self._make_site(node.lineno, loop)

    def _while_test(self, node: ast.expr, site: ast.expr) -> ast.expr:
        """The loop's own site compares the two sides of `t < end`, and so sees how far there is."""
        match node:
            case ast.Compare(left, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()], [right]):
                left = self._hook("operand", left, self.visit(left), site=site)
                test = copied(node, left=left, comparators=[self.visit(right)])
                return self._hook("tested", node, test)
        return self._tested(node)

    def _after(self, node: ast.For | ast.While, site: ast.expr, orelse: list[Any]) -> list[Any]:
        """Does for the frame what compiled code could not: return, or skip the `else`."""
        start, block = _start_of(node), []
        if returns := _returns_in(node.body):
            result = self._hook("result", start, site=site)
            ending: list[ast.stmt] = [ast.Expr(result), ast.Return(None)]
            ending = [ast.Return(result)] if any(each.value for each in returns) else ending
            test = self._hook("has_returned", start, site=site)
            block.append(ast.If(test, [_at(start, each) for each in ending], []))
        if returns or orelse:
            test = self._hook("has_broken", start, site=site)
            block.append(ast.If(test, [_at(start, ast.Pass())], orelse))
        return [_at(start, each) for each in block]

    def _mended(self, loop: ast.stmt, site: ast.expr) -> ast.stmt:
        """See vclpy_enter_mend_traceback."""
        if self._loop_depth >= _DEEPEST_COMPILED:
            return loop
        mend = _at(_NOWHERE, ast.Expr(self._hook("mend", _NOWHERE, site=site)))
        handler = ast.ExceptHandler(None, None, [mend, _at(_NOWHERE, ast.Raise(None, None))])
        return _at(_NOWHERE, ast.Try([loop], [_at(_NOWHERE, handler)], [], []))

    def _For(self, node: ast.For) -> ast.stmt:
        site, rest = self._site_of(node), self._hook("rest", node.iter)
        hooked, plain = self._forms(node, iter=self._loop(node, _PACED, site), orelse=[])
        last = copied(plain, iter=rest, orelse=self._after(node, site, self._block(node.orelse)))
        hooked.orelse = [copied(plain, iter=rest, orelse=[last])]
        return self._mended(hooked, site)

    def _While(self, node: ast.While) -> list[ast.stmt]:
        site, start = self._site_of(node), _start_of(node)

        def guarded(hook: str, test: ast.expr) -> ast.expr:
            return _at(test, ast.BoolOp(ast.And(), [self._hook(hook, start, site=site), test]))

        def followed(form: ast.While, later: ast.While) -> ast.While:
            ending = self._after(node, site, form.orelse)
            choice = ast.If(self._hook("has_left", start, site=site), [later], ending)
            return copied(form, orelse=[_at(start, choice)])

        hooked, plain = self._forms(node, test=guarded("stays", self._while_test(node.test, site)))
        second = followed(copied(plain, test=guarded("turns", node.test)), plain)
        loop = self._mended(followed(hooked, second), site)
        return [self._statement("begin_while", node, site=site), loop]

    def _withitem(self, node: ast.withitem) -> ast.withitem:
        return self._children(node, context_expr=self._wrap("entered", node.context_expr))

    def _Raise(self, node: ast.Raise) -> ast.stmt:
        """Raising a class calls it."""
        exception, cause = (each and self._exposed(each) for each in (node.exc, node.cause))
        return copied(node, exc=exception, cause=cause)

    def _Match(self, node: ast.Match) -> ast.stmt:
        return self._children(node, subject=self._exposed(node.subject))

    def _match_case(self, node: ast.match_case) -> ast.match_case:
        guard = node.guard and self.finished(node.guard, "match")
        return self._children(node, pattern=node.pattern, guard=guard)

    def _Import(self, node: ast.Import) -> list[ast.stmt]:
        return [*(self._statement("importing", node, each.name) for each in node.names), node]

    def _ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        module, names = "." * node.level + (node.module or ""), [each.name for each in node.names]
        return [self._statement("importing", node, module, *names), node]

    def _FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.stmt:
        decorators = [self._wrap("operand", each) for each in node.decorator_list]
        return copied(node, args=self._defaults(node.args), decorator_list=decorators)

    _AsyncFunctionDef = _FunctionDef

    def _ClassDef(self, node: ast.stmt) -> list[ast.stmt]:
        cause = "class" if isinstance(node, ast.ClassDef) else "await"
        self._declarations += not isinstance(node, ast.ClassDef)  # There may be some inside.
        return [self._statement("barrier", node, cause), node]

    _AsyncFor = _AsyncWith = _ClassDef

    def _TypeAlias(self, node: ast.stmt) -> ast.stmt:
        return node


def _is_identity(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare) and all(
        isinstance(op, ast.Is | ast.IsNot) for op in node.ops
    )


def _returns_in(nodes: Iterable[ast.AST]) -> list[ast.Return]:
    found = []
    for node in nodes:
        if isinstance(node, ast.Return):
            found.append(node)
        elif not isinstance(node, (*_SCOPES, ast.expr)):
            found += _returns_in(ast.iter_child_nodes(node))
    return found


def _breaks_in(nodes: Iterable[ast.AST]) -> bool:
    return any(
        isinstance(node, ast.Break)
        or _breaks_in(
            node.orelse if isinstance(node, ast.For | ast.While) else ast.iter_child_nodes(node)
        )
        for node in nodes
        if not isinstance(node, ast.expr)
    )


def _over(node: Comprehension, source: ast.expr) -> ast.expr:
    """The comprehension as it was written, over other items."""
    first, *others = node.generators
    return copied(node, generators=[copied(first, iter=source), *others])


def _consumes_a_generator(node: ast.Call) -> bool:
    """Inside a lambda, `:=` would bind another variable, and `await` is not allowed."""
    if (
        getattr(node.func, "id", None) not in _CONSUMERS
        or node.keywords
        or not 0 < len(node.args) < 3
    ):
        return False
    generator = node.args[0]
    return (
        isinstance(generator, ast.GeneratorExp)
        and not isinstance(node.args[-1], ast.Starred)
        and _can_have_hooks(generator)
        and not _makes_closures(generator)
        and not any(isinstance(each, ast.NamedExpr | ast.Await) for each in ast.walk(generator))
    )


def _count_preamble(body: list[ast.stmt]) -> int:
    """A docstring and `from __future__` have to stay first."""
    for count, node in enumerate(body):
        is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if not (is_text and count == 0) and getattr(node, "module", None) != "__future__":
            return count
    return len(body)
