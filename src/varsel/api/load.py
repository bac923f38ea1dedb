"""`load`: a result from the file that `Selection.save` wrote."""

import os

from varsel.api.selection import Selection
from varsel.results.storage.read import read_result


def load(path: str | os.PathLike[str]) -> Selection:
    """Read a saved result. Nothing in the file is run as code.

    It predicts, prints and plots without the data; `validate`, `stability`, `inference` and the like take `data=`.

    Raises:
        InputError: If the file cannot be read, is damaged, or has a newer format.
    """
    record, predictor, assessment = read_result(path)
    return Selection(record, predictor, None, assessment)
