"""Small classic data sets for examples. Each keeps the licence of its source, which `credit` names."""

from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple

from varsel.errors import InputError, listing, suggestion

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["credit", "load", "names"]


class _Dataset(NamedTuple):
    file: str
    description: str
    source: str
    licence: str


_DATASETS = {
    "birthwt": _Dataset(
        "birthwt.csv",
        "189 births at Baystate Medical Center in 1986. bwt is the birth weight in grams, and low is 1 where it is "
        "under 2.5 kg, so exclude one when modelling the other. Of the mother: age (years), lwt (weight in pounds at "
        "the last period), race, smoke (during pregnancy), ptl (earlier premature labours), ht (hypertension), ui "
        "(uterine irritability) and ftv (visits to a physician in the first trimester).",
        "Hosmer and Lemeshow, Applied Logistic Regression (1989), from the R package MASS. Changed here: race holds "
        "labels; ptd (ptl > 0) and visits (ftv as zero, one or more) are added.",
        "GPL-2 or GPL-3",
    ),
    "cement": _Dataset(
        "cement.csv",
        "13 samples of Portland cement. y is the heat given off in setting (calories per gram); x1 to x4 are the "
        "percentages of four ingredients, which have a nearly constant sum.",
        "Woods, Steinour and Starke (1932) and Hald (1952), from the R package MASS.",
        "GPL-2 or GPL-3",
    ),
    "lung": _Dataset(
        "lung.csv",
        "228 patients with advanced lung cancer, with some values missing. time is the survival time in days, and "
        "status is 1 for death, 0 for censoring. The others: inst (institution code), age (years), sex, ph_ecog and "
        "ph_karno (the physician's ECOG and Karnofsky performance scores), pat_karno (the patient's own Karnofsky "
        "score), meal_cal (calories at meals) and wt_loss (pounds lost in six months).",
        "North Central Cancer Treatment Group, Loprinzi et al. (1994), from Therneau's R package survival. Changed "
        "here: status is 0 or 1; sex holds labels; dots in names are underscores; ecog (ph_ecog as e0, e1 or e2plus) "
        "is added.",
        "LGPL-2 or later",
    ),
    "marks": _Dataset(
        "marks.csv",
        "Examination marks of 88 students in mechanics, vectors, algebra, analysis and statistics.",
        "Mardia, Kent and Bibby, Multivariate Analysis (1979), from the R package ggm.",
        "GPL",
    ),
    "mtcars": _Dataset(
        "mtcars.csv",
        "32 cars of 1973-74. mpg is miles per US gallon. The others: cyl (cylinders), disp (displacement in cubic "
        "inches), hp (horsepower), drat (rear axle ratio), wt (weight in 1,000 pounds), qsec (seconds for a quarter "
        "mile), vs (1 for a straight engine, 0 for a V), am (1 for manual transmission), gear (forward gears) and "
        "carb (carburettors).",
        "Motor Trend (1974) and Henderson and Velleman (1981), from the R package datasets.",
        "GPL-2 or GPL-3",
    ),
    "permeability": _Dataset(
        "permeability.csv.gz",
        "165 compounds. permeability measures how readily each crosses a membrane; chem_fp_0001 to chem_fp_1107 are "
        "molecular fingerprints, 1 where a substructure is present.",
        "Kuhn and Johnson, Applied Predictive Modeling (2013), from permeability_qsar in the R package modeldata.",
        "MIT",
    ),
}


def names() -> list[str]:
    """The names that `load` and `credit` accept."""
    return list(_DATASETS)


def load(name: str) -> "pd.DataFrame":
    """The data set of this name, as a new frame that the caller is free to change."""
    # Imported here so that the command line can list the names without waiting for pandas.
    import pandas as pd

    file = _find(name).file
    with files(__name__).joinpath(file).open("rb") as stream:
        # The copy joins the columns into blocks, without which pandas warns when one is added to a wide frame.
        return pd.read_csv(stream, compression="gzip" if file.endswith(".gz") else None).copy()


def credit(name: str) -> str:
    """What the columns of this data set mean, where it comes from, and its licence."""
    dataset = _find(name)
    return f"{dataset.description}\nSource: {dataset.source}\nLicence: {dataset.licence}."


def _find(name: object) -> _Dataset:
    if isinstance(name, str) and name in _DATASETS:
        return _DATASETS[name]
    remedy = suggestion(name, _DATASETS) or f" The choices are {listing(_DATASETS, most=len(_DATASETS))}."
    raise InputError(f"There is no data set {name!r}.{remedy}")
