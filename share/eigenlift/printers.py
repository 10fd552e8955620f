"""Shows eigenlift's matrices, views and expressions in gdb: `source printers.py`."""

import gdb

MOST = 8  # Rows and columns.


class MatrixPrinter:
    def __init__(self, place: gdb.Value) -> None:
        self.place = place

    def to_string(self) -> str:
        rows, cols = (int(self.place["window_"][name]) for name in ("rows", "cols"))
        scalar = str(self.place["type_"]).rpartition("::")[2]
        cut = f", of which the first {MOST} rows and columns" if max(rows, cols) > MOST else ""
        return f"{rows} x {cols} {scalar}{cut}{self.coefficients()}"

    def coefficients(self) -> str:
        """The program computes and downloads them, so a core file shows only the shape."""
        show = "((const char* (*)(const void*, long)) eigenlift_show)"
        try:
            return str(gdb.parse_and_eval(f"{show}((const void*) {int(self.place.address)}, {MOST})").string())
        except (gdb.error, TypeError):
            return ""


def leaf_in(value: gdb.Value) -> gdb.Value | None:
    """The base class that every device object has."""
    kind = value.type.strip_typedefs()
    if kind.code != gdb.TYPE_CODE_STRUCT or "eigenlift::" not in (kind.tag or ""):
        return None
    if str(kind.tag).startswith("eigenlift::detail::Leaf<"):
        return value
    bases = (leaf_in(value[field]) for field in kind.fields() if field.is_base_class)
    return next((leaf for leaf in bases if leaf is not None), None)


def printer_for(value: gdb.Value) -> MatrixPrinter | None:
    leaf = leaf_in(value.referenced_value() if value.type.code == gdb.TYPE_CODE_REF else value)
    return None if leaf is None else MatrixPrinter(leaf["place_"])


gdb.pretty_printers.append(printer_for)
