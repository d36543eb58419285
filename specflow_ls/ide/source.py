"""One version of a workflow's text, with what the features work out from it, each once."""

import threading
from collections import abc
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from specflow_ls.checks.analysis import Analysis, analyse
from specflow_ls.checks.context import Facts
from specflow_ls.ide.case_occurrences import in_tests
from specflow_ls.ide.error_recovery import mended_tree
from specflow_ls.ide.occurrences import Finder
from specflow_ls.ide.schema_fields import SchemaFields
from specflow_ls.ide.symbols import Symbols, file_key
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.tree import Mapping, Node
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import Step
from specflow_ls.workflow.reading import read_workflow


class Source:
    def __init__(self, text: str, facts: Facts) -> None:
        self.text = text
        self.facts = facts
        self._analysis: Analysis | None = None
        self._analysing = threading.Lock()  # several requests may want it at once

    def edited(self, text: str, files: abc.Mapping[str, str] | None = None) -> "Source":
        """`files` has new texts for prompt files, by `file_key`."""
        if not files or (read := self.facts.read_prompt) is None:
            return Source(text, self.facts)

        def read_edited(name: str) -> str:
            return files[file_key(name)] if file_key(name) in files else read(name)

        return Source(text, replace(self.facts, read_prompt=read_edited))

    @property
    def analysis(self) -> Analysis:
        with self._analysing:
            self._analysis = self._analysis or analyse(self.text, self.facts)
            return self._analysis

    @cached_property
    def root(self) -> Node | None:
        """As much of the tree as can be had, also while the syntax is broken."""
        tree = self.analysis.tree
        return tree.root if tree.complete else mended_tree(self.text).root

    @cached_property
    def graph(self) -> Graph | None:
        if self.analysis.graph is None and isinstance(self.root, Mapping):
            return Graph(read_workflow(self.root).workflow)
        return self.analysis.graph

    @cached_property
    def readers(self) -> dict[str, list[str]]:
        """The steps that use each prompt file, by `file_key`."""
        found: dict[str, list[str]] = {}
        for name, node in self.graph.nodes.items() if self.graph else ():
            for file in dict.fromkeys(map(file_key, node.prompt_file)) if type(node) is Step else ():
                found.setdefault(file, []).append(name)
        return found

    @cached_property
    def files(self) -> dict[str, str]:
        """The prompt files that can be read, by `file_key`."""
        found = {file_key(name): text for name, text in self.analysis.files.items()}
        if self.analysis.graph is None and (read := self.facts.read_prompt):
            for file in self.readers:
                with suppress(Refusal):
                    found[file] = read(file)
        return found

    @cached_property
    def fields(self) -> SchemaFields:
        assert self.graph, "only a text with a graph has names"
        return SchemaFields(self.graph)

    @cached_property
    def symbols(self) -> Symbols:
        """In the workflow and its prompt files."""
        return Symbols(Finder(self.text, self.root, self.graph, self.fields).find(self.files) if self.graph else ())

    def symbols_with(self, tests: abc.Mapping[str, str]) -> Symbols:
        """Also those in test files, whose texts are given by any names that no prompt file has."""
        if not tests or (graph := self.graph) is None:
            return self.symbols
        more = (one._replace(file=name) for name, text in tests.items() for one in in_tests(text, graph, self.fields))
        return Symbols([*self.symbols.all, *more])
