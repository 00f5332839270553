"""Reading the ARFF files of Weka, MULAN and MEKA."""

from drivestyle.learn.datasets._labelled import SPLIT_SUFFIX as SPLIT_SUFFIX
from drivestyle.learn.datasets._labelled import Dataset, read_arff
from drivestyle.learn.datasets._table import ArffTable, read_arff_table

__all__ = ["ArffTable", "Dataset", "read_arff", "read_arff_table"]
