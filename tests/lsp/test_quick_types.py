import subprocess
import sys

USES = """
from lsprotocol import converters, types
edit = lambda text: types.TextEdit(types.Range(types.Position(0, 1), types.Position(2, 3)), text)
converter = converters.get_converter()
print(edit("a"), edit("a") == edit("a"), edit("a") == edit("b"), edit("a") == 1, type(edit("a")).__hash__)
print(converter.structure(converter.unstructure(edit("a")), types.TextEdit) == edit("a"))
"""
QUICKLY = "from specflow_ls.lsp.quick_types import import_types; import_types()"
IS_SHARED = "print(types.TextEdit.__eq__ is types.Command.__eq__)"


def test_the_protocols_classes_behave_as_the_library_makes_them():
    quick, usual = (
        subprocess.check_output([sys.executable, "-c", before + USES + IS_SHARED], text=True).splitlines()
        for before in (QUICKLY, "")
    )
    assert quick[:-1] == usual[:-1]
    assert (quick[-1], usual[-1]) == ("True", "False")
