"""`lambda: f(k)`, made in a loop -> `lambda k=k: f(k)`."""

from __future__ import annotations

from ...analyzers.findings import Fix
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..liveness import Loop, is_bound_before
from ..names import names_written, parameters
from ..planning import Decline, fixer
from ..reaching import stores_of
from ..syntax import Function


@fixer("CTL206")
def bind_as_defaults(fault: Fault) -> Fix:
    fix, function = FixBuilder(fault.frame.module), fault.node
    assert isinstance(function, Function)
    if function.args.vararg or function.args.kwarg:
        raise Decline("the function takes any number of arguments")
    statement = fix.syntax.statement_of(function)
    around = list(fix.syntax.ancestors(function))
    clauses = [clause for outer in around for clause in getattr(outer, "generators", ())]
    loop = next((outer for outer in around if isinstance(outer, Loop)), None)
    for name in fault.details:
        if name not in names_written(clause.target for clause in clauses):
            rows = (getattr(store, "lineno", 0) for store in stores_of(name, loop or []))
            is_set_later = any(row >= statement.lineno for row in rows)
            if is_set_later or not is_bound_before(fix.syntax, name, statement):
                raise Decline(f"`{name}` is set after the function is made, in the same pass")
        if name not in parameters(function):
            fix.add_parameter(function, f"{name}={name}")
    return fix.finish("Bind the values when the function is made", readings=["early-binding"])
