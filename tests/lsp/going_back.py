"""An editor on a finished run of three steps, with a person who answers its dialogs."""

import asyncio
import time
from contextlib import asynccontextmanager

from tests.support.editor import start_editor
from tests.support.waiting import PATIENCE


class Desk:
    def __init__(self, editor, path):
        self.editor, self.text = editor, path.read_text("utf-8")
        self.uri = editor.open(path)
        self.dialogs = editor.got["specflow/confirm"]

    def answers(self, *choices):
        """To the next dialogs. A function is called first, and gives the choice."""
        left = iter(choices)
        self.editor.replies["specflow/confirm"] = lambda _: one() if callable(one := next(left)) else one

    def edit(self, old, new):
        assert old in self.text
        self.text = self.text.replace(old, new)
        self.editor.change(self.uri, self.text)

    def line(self, text):
        return self.text[: self.text.index(text)].count("\n")

    async def click(self, text, title):
        """The lens above the line with that text."""
        await self.shows(text, lambda titles: title in titles)
        return await self.editor.click(self.uri, title, self.line(text))

    async def titles(self, text):
        lenses = await self.editor.lenses(self.uri)
        return [lens.command.title for lens in lenses if lens.range.start.line == self.line(text)]

    async def shows(self, text, wanted):
        deadline = time.monotonic() + PATIENCE
        fits = wanted if callable(wanted) else wanted.__eq__
        while not fits(titles := await self.titles(text)):
            assert time.monotonic() < deadline, f"above {text} stands {titles}"
            await asyncio.sleep(0.05)


@asynccontextmanager
async def desk(project, *client, **capabilities):
    capabilities = capabilities if client else {"dialogs": True, "compare": True, "diff": True, **capabilities}
    async with start_editor(project, *client, **capabilities) as editor:
        yield Desk(editor, project.workspace.workflow_folders[0] / "flow.yaml")
