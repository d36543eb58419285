"""axe-core, on a page as it stands."""

from tests.support.project import REPOSITORY

AXE = REPOSITORY / "vscode-client/node_modules/axe-core/axe.min.js"
# A design's frames are the agent's work, and no part of our page.
_RUN = """async options => {
  const { violations } = await axe.run({ iframes: false, preload: false, resultTypes: ["violations"], ...options });
  return violations.flatMap(({ id, nodes }) => nodes.map(one => `${id} at ${one.target}: ${one.failureSummary}`));
}"""


def check_accessibility(page):
    """In light with all rules, and in dark with those about colour. The page is left in the scheme that it had."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text("utf-8"))
    was_dark, faults = page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches"), []
    for scheme, options in (("light", {}), ("dark", {"runOnly": ["color-contrast", "link-in-text-block"]})):
        page.emulate_media(color_scheme=scheme)
        faults += [f"{scheme}: {fault}" for fault in page.evaluate(_RUN, options)]
    page.emulate_media(color_scheme="dark" if was_dark else "light")
    assert not faults, "\n".join(faults)
