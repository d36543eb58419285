"""TypeScript for what the server tells its pages and the extension, derived from the Python types."""

import dataclasses
import json
import re
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Union, get_args, get_origin, get_type_hints, is_typeddict

from pydantic import BaseModel

from specflow_ls.agents.program import Terminal
from specflow_ls.designer.replies import DesignerFeed
from specflow_ls.lsp.comparison import Comparison
from specflow_ls.runs.status import ChangedFile, Status
from specflow_ls.service.markdown import Piece
from specflow_ls.service.replies import HintedField, NamedVariable, StartVariable
from specflow_ls.web.messages import GraphFeed, Lists
from specflow_ls.web.requests import Panel

_HEADER = '// Generated from the Python types by "make schemas". Do not edit.\n'
_PLAIN = {str: "string", int: "number", float: "number", bool: "boolean", NoneType: "null", Any: "unknown"}
_PLAIN[object] = "unknown"
_ALIASES = {"HintedField": HintedField, "NamedVariable": NamedVariable, "StartVariable": StartVariable}


class Module:
    """One file. It has a declaration for each class that its roots lead to."""

    def __init__(self, *roots):
        self._declared = {}  # by name: the Python type, and its TypeScript
        for root in roots:
            self.type_of(root)

    def __str__(self):
        return "\n".join([_HEADER, *(text for _, (_, text) in sorted(self._declared.items()))])

    def add_replies(self, handlers):
        """A handler without annotations, such as a lambda, gives a reply that the page cannot use."""
        hints = {name: getattr(handler, "func", handler).__annotations__ for name, (_, handler) in handlers.items()}
        replies = {name: one.get("return", Any) or NoneType for name, one in hints.items()}
        self._declare("Replies", handlers, lambda: self._interface("Replies", replies, (), "By request."))
        return self

    def type_of(self, hint):
        origin, arguments = get_origin(hint), get_args(hint)
        # The one recursive type, which `get_type_hints` unrolls.
        if hint in (Piece, "Piece") or (origin in (Union, UnionType) and "ForwardRef('Piece')" in repr(hint)):
            return self._declare("Piece", Piece, lambda: "export type Piece = string | Piece[];\n")
        if origin is Annotated and not isinstance(arguments[1], type):  # a validator
            return self.type_of(arguments[0])
        if origin is Annotated:
            whole = " & ".join(map(self.type_of, arguments[1:]))
            name = next((name for name, alias in _ALIASES.items() if alias == hint), None)
            return self._declare(name, hint, lambda: f"export type {name} = {whole};\n") if name else whole
        if origin is NotRequired:
            return self.type_of(arguments[0])
        if origin in (Union, UnionType):
            return " | ".join(dict.fromkeys(map(self.type_of, arguments)))
        if origin is Literal:
            return " | ".join(map(json.dumps, arguments))
        if origin is list:
            item = self.type_of(arguments[0])
            return f"({item})[]" if " | " in item or " & " in item else f"{item}[]"
        if origin is dict:
            return f"Record<{self.type_of(arguments[0])}, {self.type_of(arguments[1])}>"
        if hasattr(hint, "__supertype__"):
            return self.type_of(hint.__supertype__)
        if hint in _PLAIN:
            return _PLAIN[hint]
        name = hint.__name__.lstrip("_")
        about = hint.__doc__ if is_typeddict(hint) else None
        optional = getattr(hint, "__optional_keys__", ())
        return self._declare(name, hint, lambda: self._interface(name, _keys(hint), optional, about))

    def _declare(self, name, source, write):
        if name not in self._declared:
            self._declared[name] = source, ""  # it may lead to itself
            self._declared[name] = source, write()
        assert self._declared[name][0] == source, f"Two types are called {name}."
        return name

    def _interface(self, name, keys, optional, about):
        lines = [f"/** {about} */"] if about else []
        lines.append(f"export interface {name} {{")
        for key, hint in keys.items():
            spelt = key if re.fullmatch(r"\w+", key) else json.dumps(key)
            lines.append(f"  {spelt}{'?' * (key in optional)}: {self.type_of(hint)};")
        return "\n".join([*lines, "}\n"])


def _keys(shape):
    if is_typeddict(shape):
        return get_type_hints(shape, include_extras=True)
    if dataclasses.is_dataclass(shape):
        return get_type_hints(shape)
    assert issubclass(shape, BaseModel), f"There is no TypeScript for {shape}."
    return {field.alias or name: field.annotation for name, field in shape.model_fields.items()}


def declaration_files():
    """By path in the repository."""
    panel = Panel(None)
    own = {name: one for name, one in (panel.harmless | panel.running).items() if not name.startswith("design.")}
    modules = {
        "specflow_ls/web/page/server.d.ts": Module(GraphFeed).add_replies(own),
        "specflow_ls/designer/page/server.d.ts": Module(DesignerFeed).add_replies(panel.designer.handlers),
        "vscode-client/src/messages.d.ts": Module(
            Status, ChangedFile, Lists, NamedVariable, Terminal, Comparison
        ).add_replies(own),
    }
    return {path: str(module) for path, module in modules.items()}
