"""One version of a workflow's text, with what the features work out from it, each once."""

import threading
from collections import abc
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from specflow_ls.checks.analysis import Analysis, analyse
from specflow_ls.checks.context import CalledFile, Facts
from specflow_ls.ide.address_occurrences import in_addresses
from specflow_ls.ide.called import Called, called_files, linked_graph, reading_from
from specflow_ls.ide.case_occurrences import in_tests
from specflow_ls.ide.error_recovery import mended_tree
from specflow_ls.ide.occurrences import Finder
from specflow_ls.ide.schema_fields import SchemaFields
from specflow_ls.ide.symbols import Symbols, file_key
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.tree import Mapping, Node
from specflow_ls.workflow.calls import CalledName, calls_of, own_prompt_files
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import Step

Texts = abc.Mapping[str, str]


def _overlaid(read: abc.Callable[[str], str], files: Texts) -> abc.Callable[[str], str]:
    return lambda name: files[file_key(name)] if file_key(name) in files else read(name)


class Source:
    def __init__(self, text: str, facts: Facts) -> None:
        self.text = text
        self.facts = facts
        self._analysis: Analysis | None = None
        self._callees: dict[str, Source] = {}
        self._analysing = threading.Lock()  # several requests may want it at once

    def edited(self, text: str, files: Texts | None = None, called: abc.Mapping[str, Texts] | None = None) -> "Source":
        """`files` has new texts for prompt files, by `file_key`.

        `called` has the same for called workflows, by their paths, with "" for a workflow's own text.
        """
        facts = self.facts
        if files and facts.read_prompt:
            facts = replace(facts, read_prompt=_overlaid(facts.read_prompt, files))
        if called and (read := facts.read_called):

            def read_edited(name: CalledName) -> CalledFile:
                texts = called.get((file := read(name)).path, {})
                return file._replace(text=texts.get("", file.text), read_prompt=_overlaid(file.read_prompt, texts))

            facts = replace(facts, read_called=read_edited)
        return Source(text, facts)

    @property
    def analysis(self) -> Analysis:
        with self._analysing:
            self._analysis = self._analysis or analyse(self.text, self.facts)
            return self._analysis

    @cached_property
    def root(self) -> Node | None:
        """As much of the tree as can be had, also while the syntax is broken."""
        tree = self.analysis.tree
        return tree.root if tree.complete else mended_tree(self.text, memory=self.facts.memory).root

    @cached_property
    def graph(self) -> Graph | None:
        if self.analysis.graph is None and isinstance(self.root, Mapping):
            return linked_graph(self.root, self.facts.read_called)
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
        found = {file_key(name): text for name, text in own_prompt_files(self.analysis.files).items()}
        if self.analysis.graph is None and (read := self.facts.read_prompt):
            for file in self.readers:
                with suppress(Refusal):
                    found[file] = read(file)
        return found

    @cached_property
    def called(self) -> list[Called]:
        """The files that it calls, at any depth."""
        return [*called_files(self.graph, self.facts.read_called)] if self.graph and self.facts.read_called else []

    @cached_property
    def homes(self) -> dict[str, str]:
        """The path of the file that each call names, if there is one."""
        paths = {one.name: one.file.path for one in self.called}
        calls = calls_of(self.graph.workflow).items() if self.graph else ()
        return {node: path for node, call in calls if (path := paths.get(CalledName().calling(call.workflow)))}

    def callee(self, home: str) -> "Source":
        """Of one of the paths in `called`."""
        if home not in self._callees:
            name, file, _ = next(one for one in self.called if one.file.path == home)
            assert self.facts.read_called, "it has read that file"
            read = reading_from(name, self.facts.read_called)
            facts = replace(self.facts, workflow_id=None, read_prompt=file.read_prompt, read_called=read, memory=None)
            self._callees[home] = Source(file.text, facts)
        return self._callees[home]

    @cached_property
    def fields(self) -> SchemaFields:
        assert self.graph, "only a text with a graph has names"
        return SchemaFields(self.graph, [(one.file.path, one.graph) for one in self.called if one.graph])

    @cached_property
    def symbols(self) -> Symbols:
        """In the workflow and its prompt files."""
        if self.graph is None:
            return Symbols(())
        return Symbols(Finder(self.text, self.root, self.graph, self.fields, self.homes).find(self.files))

    def symbols_with(self, tests: abc.Mapping[str, str]) -> Symbols:
        """Also those in test files, whose texts are given by any names that no prompt file has."""
        if not tests or (graph := self.graph) is None:
            return self.symbols
        more = (
            one._replace(file=name)
            for name, text in tests.items()
            for one in (*in_tests(text, graph, self.fields), *in_addresses(text, graph, self.fields, self.called))
        )
        return Symbols([*self.symbols.all, *more])
